package cmd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func statusCollections() []*inspect.Collection {
	return append(inspect.Workloads(), inspect.Buckets.Collection, inspect.Keys.Collection)
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [CLUSTER]",
		Short: "Show how a cluster really is, with the root cause first",
		Long: `Shows the verdict, the nodes, the work in progress and the findings. The
operator's status is checked against Pods, claims, generations and its Lease,
because it is often stale. Exits 1 when there is an error finding.`,
		Example: `  kubectl garage status -n storage
  kubectl garage status -A
  kubectl garage status --live --watch
  kubectl garage status --contexts paris,oslo,turin
  kubectl garage status --from state.yaml -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := a.addReading(cmd).withAll().withLive(), a.addOutput(cmd, "wide")
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing changes until Ctrl-C")
	contexts := cmd.Flags().StringSlice("contexts", nil, "compare a federation's sites: one cluster in each of these kubeconfig `CONTEXTS`")
	_ = cmd.RegisterFlagCompletionFunc("contexts", a.completeContexts)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("contexts") {
			return statusOfSites(cmd.Context(), r, out, *contexts, optional(args))
		}
		if *watch && r.from != "" {
			return errors.New("--watch needs a cluster, so it does not go with --from")
		}
		s, clusters, err := r.clusters(cmd.Context(), optional(args), statusCollections()...)
		if err != nil {
			return err
		}
		status := view.NewStatus(s, clusters, r.all && len(args) == 0)
		if *watch {
			status, err = watchStatus(cmd.Context(), r, out, s, optional(args))
		} else {
			err = out.print(status)
		}
		if err == nil && check.HasErrors(status.Findings) {
			return exit.Problem
		}
		return err
	}
	return cmd
}

// Garage has no watch, so --live --watch asks it again at this interval.
const liveInterval = 5 * time.Second

// watchStatus redraws on a terminal, and elsewhere adds a result for each change. It returns the last.
func watchStatus(ctx context.Context, r *reading, out output, s *inspect.Snapshot, name string) (status *view.Status, err error) {
	server, _ := r.server()
	redraw := !out.structured() && r.printer(r.Out).Width > 0
	shown, asked, warned := "", s.Now, false
	look := func() bool {
		var clusters []*inspect.Cluster
		if clusters, err = r.pick(s, name); err != nil {
			return true
		}
		if s.Now.Sub(asked) >= liveInterval {
			r.askGarage(ctx, clusters)
			asked = s.Now
		}
		if lost := s.Lost(); lost != nil || ctx.Err() != nil {
			if lost != nil && !warned {
				r.printer(r.ErrOut).Line("warning: what is shown is no longer current: %v", lost)
			}
			warned, shown = true, ""
			return false
		}
		status, warned = view.NewStatus(s, clusters, r.all && name == ""), false
		var frame bytes.Buffer
		switch {
		case redraw:
			frame.WriteString("\x1b[H\x1b[2J")
		case status.Gist() == shown:
			return false
		case shown != "" && out.value == "yaml":
			frame.WriteString("---\n")
		case shown != "" && out.value != "json":
			frame.WriteString("\n")
		}
		if err = out.write(&frame, status); err == nil && frame.String() != shown {
			_, err = io.Copy(r.Out, bytes.NewReader(frame.Bytes()))
		}
		if shown = frame.String(); !redraw {
			shown = status.Gist()
		}
		return err != nil
	}
	if !look() {
		_ = server.Follow(ctx, s, look) // Ctrl-C is how a watch ends
	}
	if status == nil && err == nil {
		err = ctx.Err()
	}
	return status, err
}
