package node

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// SiteDrainObstacles is what stands in the way of moving all of a cluster's data to the other sites.
func SiteDrainObstacles(c *inspect.Cluster) (_ []inspect.Obstacle, unchecked []string) {
	if c.Spec.Storage == nil {
		return []inspect.Obstacle{{Message: c.Name + " stores no data, so it can be deleted as it is"}}, nil
	}
	found, unchecked := removalObstacles(c)
	if c.Spec.DeletionPolicy != api.DeletionDrain {
		found.add("set spec.deletionPolicy: "+api.DeletionDrain+", and wait for the cluster to settle", "the operator drains only a cluster that asks for it in its spec")
	}
	layout, complete := c.Layout()
	if !complete {
		return found, unchecked
	}
	var own []string
	for _, m := range c.Members {
		own = append(own, m.RoleID())
	}
	after := layout.Without(own...)
	if err := after.Validate(); err != nil {
		found.add("add storage on another site first; to move one node, use kubectl garage drain node", "the data has nowhere to go: %v", err)
		return found, unchecked
	}
	data, known := layout.DataAtMost()
	switch fits, short := layout.Fits(after, data); {
	case !known || fits == quorum.Unknown:
		unchecked = append(unchecked, "whether the other sites have room: not every node reports its disk")
	case fits == quorum.No:
		names := slices.Clone(short)
		for i, id := range names {
			names[i] = api.ShortID(id)
		}
		found.add(c.Command("layout", "--live"), "the disks of %s lack room for their share of up to %s", render.Names(names), render.Bytes(data))
	}
	return found, unchecked
}
