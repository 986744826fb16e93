package node

import (
	"context"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// SiteDrain checks the move of all of a cluster's data to the other sites of its store.
type SiteDrain struct{ weight }

// Probe is an inspect.Probe that weighs the store.
func (d *SiteDrain) Probe(ctx context.Context, store *inspect.Cluster, garage *admin.Client) error {
	return d.probe(ctx, store, garage)
}

// Obstacles lists what stands in the way, and adds to the plan what the user has to accept.
func (d *SiteDrain) Obstacles(plan *procedure.Plan, c *inspect.Cluster) []inspect.Obstacle {
	if c.Spec.Storage == nil || len(c.Members) == 0 {
		return []inspect.Obstacle{{Message: c.Name + " stores no data, so there is nothing to drain"}}
	}
	// The name to type stays the cluster's, whatever else has to be accepted.
	confirm := plan.Confirm
	found := d.removal(plan, c, c.Members, "add storage on another site first; one node is drained with kubectl garage drain node")
	if plan.Confirm != confirm {
		plan.Note("This %s.", plan.Confirm.Why).Confirm = confirm
	}
	if c.Spec.DeletionPolicy != api.DeletionDrain {
		found.add("set spec.deletionPolicy: "+api.DeletionDrain+", and wait for the cluster to settle", "the operator drains only a cluster that asks for it in its spec")
	}
	return found
}
