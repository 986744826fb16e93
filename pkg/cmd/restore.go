package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/restore"
)

// baseline opens FILE and picks [CLUSTER] from it. A file has no current namespace, so only -n narrows it.
func (a *app) baseline(ctx context.Context, args []string) (*restore.Baseline, error) {
	file, err := a.openFile(ctx, args[0])
	if err != nil {
		return nil, err
	}
	b, err := restore.NewBaseline(file, *a.config.Namespace, optional(args[1:]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", args[0], err)
	}
	return b, nil
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE [CLUSTER]",
		Short: "Bring a backup's resources back onto their volumes",
		Long: `Creates what the backup holds and the Kubernetes cluster lacks, in the same
namespaces, and ends with verify. Nodes are pinned to their old IDs and claims,
so a wrong disk cannot join; an Auto cluster stays Auto. Requests that would
fire again are left out, and a live object that differs is never overwritten.
Running it again resumes it. Install the operator and pause GitOps first.

With CLUSTER or -n it restores only that part of the backup.`,
		Example: `  kubectl garage restore garage.tar.gz.age --dry-run
  kubectl garage restore all.tar.gz.age -n storage --identity key.txt --yes
  kubectl garage restore garage.tar.gz.age --dry-run -o yaml`,
		Args: cobra.RangeArgs(1, 2),
	}
	c := a.addRunning(cmd)
	c.anyNamespace = true
	a.addIdentity(cmd)
	empty := cmd.Flags().Bool("empty-store", false, "the volumes are lost: start with no objects, and keep the keys")
	showSecrets := cmd.Flags().Bool("show-secrets", false, "with --dry-run -o yaml, print secret values")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		manifests := c.dryRun.value != string(procedure.DryRunNone) && c.output.structured()
		if *showSecrets && !manifests {
			return errors.New("--show-secrets goes with --dry-run -o yaml")
		}
		b, err := a.baseline(cmd.Context(), args)
		if err != nil {
			return err
		}
		p, err := restore.New(b, *empty)
		if err != nil {
			return fmt.Errorf("cannot restore %s: %w", args[0], err)
		}
		if !manifests {
			return c.run(cmd.Context(), p)
		}
		list, notes := p.Manifests(*showSecrets)
		for _, note := range notes {
			a.printer(a.ErrOut).Item(render.Warn("!"), note)
		}
		return c.output.print(list)
	}
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify FILE [CLUSTER]",
		Short: "Prove that nothing was lost since a backup",
		Long: `Compares the cluster with a backup or a report: the same node IDs on the same
claims, the same RPC secret, the same bucket and key IDs, no resource lost, and
a settled layout. Exits 1 with each difference, and 2 if something could not be
compared. With CLUSTER or -n it compares only that part of the file.`,
		Example: `  kubectl garage verify before-upgrade.tar.gz --wait --timeout 20m
  kubectl garage verify before.tar.gz --from after.tar.gz`,
		Args: cobra.RangeArgs(1, 2),
	}
	r, out := a.addReading(cmd), a.addOutput(cmd)
	wait := cmd.Flags().Bool("wait", false, "wait until it holds")
	timeout := cmd.Flags().Duration("timeout", 0, "with --wait, stop after this long and exit 4; 0 waits for good")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *wait && r.from != "":
			return errors.New("--wait needs a cluster, so it does not go with --from")
		case *timeout < 0 || *timeout > 0 && !*wait:
			return errors.New("--timeout takes a positive duration, and goes with --wait")
		}
		b, err := a.baseline(cmd.Context(), args)
		if err != nil {
			return err
		}
		var source inspect.Source
		var later *backup.File
		if r.from == "" {
			source, err = a.server()
		} else {
			later, err = a.openFile(cmd.Context(), r.from)
			source = later
		}
		if err != nil {
			return err
		}
		s, err := b.Read(cmd.Context(), source)
		if err != nil {
			return err
		}
		result := b.Compare(s, later)
		if !*wait || result.Holds {
			return cmp.Or(out.print(result), result.Err())
		}
		if result = a.awaitVerified(cmd.Context(), b, s, *timeout); !result.Holds {
			return cmp.Or[error](out.print(result), exit.InProgress)
		}
		return out.print(result)
	}
	return cmd
}

// awaitVerified returns the last result, which holds unless the wait was cut short.
func (a *app) awaitVerified(ctx context.Context, b *restore.Baseline, s *inspect.Snapshot, timeout time.Duration) *restore.Verification {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	server, _ := a.server() // it has been read
	result, shown := b.Compare(s, nil), ""
	for !result.Holds && ctx.Err() == nil {
		began := s.Now
		_ = server.Follow(ctx, s, func() bool {
			seen := b.Compare(s, nil)
			if !seen.Holds {
				if result = seen; seen.Gist() != shown {
					shown = seen.Gist()
					a.printer(a.ErrOut).Line("… %s", shown)
				}
			}
			return seen.Holds || s.Now.Sub(began) >= liveInterval
		})
		// Watches drift apart and Garage has none, so a verdict needs a fresh read. An upgrade may break one.
		if fresh, err := b.Read(ctx, server); err == nil {
			s, result = fresh, b.Compare(fresh, nil)
		}
	}
	return result
}
