package cmd

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// changing is the flags of a command that runs a procedure.
type changing struct {
	*app
	options procedure.Options
	dryRun  *choice
	output  output

	backupTo string
	seal     *sealing
	// anyNamespace is set when the procedure's namespace does not come from the context.
	anyNamespace bool
}

func (a *app) addChanging(cmd *cobra.Command) *changing {
	c := a.addRunning(cmd)
	cmd.Flags().StringVar(&c.backupTo, "backup-to", "", "first back up the namespace's clusters to this `FILE`")
	c.seal = a.addSealing(cmd)
	return c
}

// addRunning is addChanging for a procedure that has nothing to back up.
func (a *app) addRunning(cmd *cobra.Command) *changing {
	c, flags := &changing{app: a, output: a.addOutput(cmd)}, cmd.Flags()
	c.dryRun = addChoice(cmd, flags, "dry-run", "", "only show the plan; server also tries the next writes on admission",
		string(procedure.DryRunNone), string(procedure.DryRunClient), string(procedure.DryRunServer))
	flags.Lookup("dry-run").NoOptDefVal = string(procedure.DryRunServer)
	flags.BoolVarP(&c.options.Yes, "yes", "y", false, "do not ask")
	flags.StringVar(&c.options.Confirm, "confirm", "", "the `NAME` that a dangerous step asks to have typed")
	flags.BoolVar(&c.options.Wait, "wait", true, "follow the operator to the end; with false, stop at the first wait")
	flags.DurationVar(&c.options.Timeout, "timeout", 0, "stop waiting after this long and exit 4; 0 waits for good")
	flags.BoolVar(&c.options.WithoutLiveChecks, "without-live-checks", false, "go ahead although Garage itself could not be asked")
	return c
}

// run carries a procedure out and prints its outcome.
func (c *changing) run(ctx context.Context, p procedure.Procedure) error {
	outcome, err := c.carryOut(ctx, p)
	if err != nil {
		return err
	}
	return cmp.Or(c.output.print(outcome), outcome.Err())
}

func (c *changing) carryOut(ctx context.Context, p procedure.Procedure) (*procedure.Outcome, error) {
	if c.options.Timeout < 0 {
		return nil, errors.New("--timeout must not be negative")
	}
	server, err := c.server()
	if err != nil {
		return nil, err
	}
	c.options.DryRun = procedure.DryRun(c.dryRun.value)
	runner := &procedure.Runner{Options: c.options, Server: server, Resume: c.resumeCommand(p.Needs().Namespace), Console: &procedure.Console{
		Printer: c.printer(c.ErrOut), In: c.In, Interactive: c.interactive(), Context: cmp.Or(contextName(c.config), server.Host()),
	}}
	if runner.Backup, err = c.backupFirst(server); err != nil {
		return nil, err
	}
	return runner.Run(ctx, p)
}

// resumeCommand is this command line, made to wait, and with no credential in it.
func (c *changing) resumeCommand(namespace string) string {
	words := []string{"kubectl", "garage"}
	for i := 0; i < len(c.args); i++ {
		switch flag, _, joined := strings.Cut(c.args[i], "="); {
		case flag == "--wait":
		case slices.Contains([]string{"--timeout", "--token", "--password"}, flag):
			if !joined {
				i++
			}
		default:
			words = append(words, strings.Replace(c.args[i], *c.config.APIServer, kube.WithoutLogin(*c.config.APIServer), 1))
		}
	}
	if *c.config.Namespace == "" && namespace != "" && !c.anyNamespace {
		words = append(words, "-n", namespace)
	}
	return render.Command(words...)
}
