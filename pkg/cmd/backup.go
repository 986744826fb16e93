package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// archiving is the flags that backup and report share.
type archiving struct {
	*app
	to        string
	all, live bool
	output    output
}

func (a *app) addArchiving(cmd *cobra.Command) *archiving {
	w := &archiving{app: a, output: a.addOutput(cmd)}
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), a.completeNames(inspect.Clusters.Collection)
	cmd.Flags().StringVar(&w.to, "to", "", "the `FILE` to write, which must not exist")
	cmd.Flags().BoolVarP(&w.all, "all-namespaces", "A", false, "take the clusters of every namespace")
	cmd.Flags().BoolVar(&w.live, "live", true, "ask Garage's Admin API, through a port-forward")
	_ = cmd.MarkFlagRequired("to")
	return w
}

type taker func(context.Context, inspect.Server, backup.Options) (*backup.Summary, error)

func (w *archiving) run(ctx context.Context, name string, options backup.Options, take taker) error {
	server, err := w.server()
	if err != nil {
		return err
	}
	if options.Name, options.Every, options.Live = name, w.all && name == "", w.live; !w.all {
		options.Namespace = w.namespace()
	}
	summary, err := take(ctx, server, options)
	if err != nil {
		return err
	}
	return w.output.print(summary)
}

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup [CLUSTER] --to FILE",
		Short: "Save a cluster's resources, Secrets and identities in one archive",
		Long: `Saves all that restore needs: every Garage resource of the cluster in any
namespace, its edge gateways and handles, the Secrets, claims and volumes, the
rendered configuration, and the node, bucket and key IDs.

Objects and Garage's metadata are on the volumes, not in this file.

The file holds the RPC secret, from which every derived S3 key follows. It is
encrypted with age, to --encrypt-to or to a passphrase that is asked for.`,
		Example: `  kubectl garage backup -n storage --to garage.tar.gz.age
  kubectl garage backup -A --to all.tar.gz.age --encrypt-to recipients.txt
  kubectl garage backup --to before-upgrade.tar.gz --without-secrets`,
	}
	w, seal := a.addArchiving(cmd), a.addSealing(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := seal.options(w.to)
		if err != nil {
			return err
		}
		return w.run(cmd.Context(), optional(args), options, seal.take)
	}
	return cmd
}

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [CLUSTER] --to FILE",
		Short: "Collect state and logs, with no secrets, for a bug report",
		Long: `Writes an archive like a backup's, with findings, Events, and the logs of Garage
and the operator. Secrets are left out, and every copy of a secret value is
replaced: in variables, annotations, configuration and logs. With fewer rights
it collects what it may and lists the rest; unless it may read the Secrets, it
leaves out logs and Events. Any reading command opens it with --from.`,
		Example: "  kubectl garage report -n storage --to report.tar.gz\n  kubectl garage status --from report.tar.gz",
	}
	w := a.addArchiving(cmd)
	tail := cmd.Flags().Int("tail", 2000, "only the last `N` lines of each log; 0 leaves logs out")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *tail < 0 {
			return errors.New("--tail must not be negative")
		}
		options := backup.Options{Path: w.to, Plugin: a.version, Report: &backup.ReportOptions{Tail: *tail}}
		return w.run(cmd.Context(), optional(args), options, backup.Take)
	}
	return cmd
}

// backupFirst is what --backup-to has the runner do, or nil.
func (c *changing) backupFirst(server inspect.Server) (*procedure.Backup, error) {
	if c.backupTo == "" {
		if c.seal != nil && c.seal.chosen() {
			return nil, errors.New("--encrypt-to, --plaintext and --without-secrets go with --backup-to")
		}
		return nil, nil
	}
	path, err := freeName(c.backupTo)
	if err != nil {
		return nil, err
	}
	options, err := c.seal.options(path)
	return &procedure.Backup{Path: path, Take: func(ctx context.Context, namespace string) error {
		options.Namespace, options.Every, options.Live = namespace, true, true
		summary, err := c.seal.take(ctx, server, options)
		if err == nil {
			summary.Text(c.printer(c.ErrOut))
		}
		return err
	}}, err
}
