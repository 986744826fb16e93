package node

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// weight is the size of one copy of the store, when Garage has told it.
type weight struct{ bytes *int64 }

func (w *weight) probe(ctx context.Context, c *inspect.Cluster, garage *admin.Client) error {
	return inspect.Weigh(&w.bytes)(ctx, c, garage)
}

// newRole is the place of a node that has yet to join. Its disks count as empty. Capacity is only
// a weight, so it stands in for their size only where that is not known.
func newRole(c *inspect.Cluster, name string, spec api.NodeSpec) quorum.Role {
	role := quorum.Role{ID: cmp.Or(spec.NodeID, name), Zone: spec.Zone}
	if !spec.Gateway && spec.Capacity != nil {
		role.Capacity = spec.Capacity.Value()
		size := dataSize(c, spec.Storage)
		role.Disk = quorum.EmptyDisk(cmp.Or(size.Value(), role.Capacity))
	}
	return role
}

// removal is everything in the way of draining storage nodes, with these roles added first.
func (w weight) removal(plan *procedure.Plan, c *inspect.Cluster, leaving []*inspect.Member, makeRoom string, arriving ...quorum.Role) inspect.Obstacles {
	found, unchecked := removalObstacles(c)
	plan.Unchecked = append(plan.Unchecked, unchecked...)
	return append(found, w.room(plan, c, leaving, makeRoom, arriving...)...)
}

// room is why the layout after such a change could not hold the data. It adds to the plan what
// could not be checked, and what the user has to accept.
func (w weight) room(plan *procedure.Plan, c *inspect.Cluster, leaving []*inspect.Member, makeRoom string, arriving ...quorum.Role) (found inspect.Obstacles) {
	before, complete := c.Layout()
	if !complete {
		return nil
	}
	var ids, names []string
	for _, m := range leaving {
		ids, names = append(ids, m.RoleID()), append(names, m.Name)
	}
	after, without := before.With(arriving...).Without(ids...), render.Names(names)
	if err := after.Validate(); err != nil {
		found.Add(makeRoom, "without %s, %v", without, err)
		return found
	}
	switch fits, short, data := before.FitsOwnData(after, w.bytes); {
	case fits == quorum.No:
		found.Add(makeRoom, "without %s, its share of up to %s of data does not fit on %s", without, render.Bytes(data), render.Names(memberNames(c, short)))
	case fits != quorum.Yes:
		plan.Unchecked = append(plan.Unchecked, "whether the remaining disks have room: the size of the data or of a disk is not known")
	}
	if was, is := before.ZoneRedundancy(), after.ZoneRedundancy(); is < was {
		why := fmt.Sprintf("leaves each object in %s instead of %d, so losing one zone may stop the store", render.Count(is, "zone"), was)
		if plan.Confirm != nil {
			why = plan.Confirm.Why + ", and " + why
		}
		plan.Confirm = &procedure.Confirmation{Name: names[0], Why: why}
	}
	if was, is := before.UsableCapacity(), after.UsableCapacity(); is < was {
		plan.Note("Usable capacity falls from %s to %s.", render.Bytes(was), render.Bytes(is))
	}
	return found
}

// memberNames is Called for a what-if, in which a node that has no ID yet goes by its name.
func memberNames(c *inspect.Cluster, ids []string) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		if names[i] = id; len(id) > api.MaxNodeName {
			names[i] = c.Called(id)
		}
	}
	return names
}
