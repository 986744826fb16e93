package procedure

import (
	"context"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Tell changes the Garage that Needs.Live picks, not an object. Garage has no dry run.
func Tell(c *inspect.Cluster, what string, change admin.Change) Write {
	return Write{Target: inspect.Clusters.At(c.Namespace, c.Name), What: "in Garage, " + what, Body: change}
}

// send makes a write, or only asks whether it would be admitted.
func (r *Runner) send(ctx context.Context, w Write, dryRun bool) error {
	change, forGarage := w.Body.(admin.Change)
	switch {
	case !forGarage:
		return w.send(ctx, r.Server.Client, dryRun)
	case dryRun:
		return nil
	}
	r.Server.AskGarage(ctx, []*inspect.Cluster{r.live}, inspect.LiveOptions{
		Probe: func(ctx context.Context, _ *inspect.Cluster, garage *admin.Client) error {
			return garage.Make(ctx, change)
		},
	})
	if err := r.live.LiveError(); err != nil {
		// The change may have been made, or overtaken by another: look again.
		return &kube.Error{Cause: kube.Conflict, Message: fmt.Sprintf("%s: %v", w, err)}
	}
	return nil
}
