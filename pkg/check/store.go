package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// dataAtRiskChecks are urgent enough for status. They come last there, because they explain nothing else.
func dataAtRiskChecks() []Check {
	return []Check{
		{"disk-full", Error, "A node's data or metadata disk is 95% full.", diskUsed(95, 101)},
		{"block-errors", Error, "Blocks that objects need cannot be fetched from any node. While a node is down this is a warning.", ofStore(blockErrors)},
	}
}

// storeChecks look at a running store's disks, blocks and layout.
func storeChecks() []Check {
	return []Check{
		{"disk-filling", Warning, "A node's data or metadata disk is 85% full.", diskUsed(85, 95)},
		{"capacity-above-disk", Warning, "A node declares a fifth more capacity than its disk has. Capacity is a weight and not a quota, so that disk fills first.", capacityAboveDisk},
		{"layout-unsettled", Warning, "An older layout version is still in use, and no operation explains it. It is an error when it waits for a node that is gone.", ofStore(layoutUnsettled)},
		{"layout-staged", Warning, "Someone has staged layout changes and not applied them. The operator changes no layout until they are gone.", ofStore(layoutStaged)},
		{"role-orphaned", Warning, "The layout has a role for an identity that is down and that no object here stands for.", ofStore(roleOrphaned)},
		{"zone-redundancy-ignored", Warning, "The layout's zone redundancy is not the one in the spec.", ofStorage(zoneRedundancyIgnored)},
	}
}

// ofStore looks at each store once: through its own cluster, or through a handle or gateway if it has none here.
func ofStore(find func(*Subject)) func(*Subject) {
	return func(s *Subject) {
		if cmp.Or(s.Store, s.Cluster) == s.Cluster {
			find(s)
		}
	}
}

// measured are the storage members whose disks are known. The check is skipped for the others.
func (s *Subject) measured() []*inspect.Member {
	s.cannotSee(inspect.Nodes.Collection)
	return slices.DeleteFunc(slices.Clone(s.Members), func(m *inspect.Member) bool {
		return !m.Stores() || (m.Disk() == nil && s.Skip(fmt.Errorf("%s does not report its disks", m.Name)))
	})
}

func diskUsed(from, below float64) func(*Subject) {
	return func(s *Subject) {
		for _, m := range s.measured() {
			data, metadata := m.Disk(), m.MetadataDisk()
			for i, disk := range []*admin.Disk{data, metadata} {
				if disk == nil || disk.Total <= 0 || (i == 1 && *disk == *data) {
					continue
				}
				if used := 100 * float64(disk.Total-disk.Available) / float64(disk.Total); used >= from && used < below {
					s.Report(m.Object(), "grow its volume, or add a node", "the %s disk of %s is %d%% full, with %s left",
						[]string{"data", "metadata"}[i], m.Name, int(used), render.Bytes(disk.Available))
				}
			}
		}
	}
}

func capacityAboveDisk(s *Subject) {
	for _, m := range s.measured() {
		// File systems keep some of a volume for themselves.
		if total := m.Disk().Total; total > 0 && m.Capacity() > total+total/5 {
			s.Report(m.Object(), "lower its capacity, or grow its volume", "%s declares %s but its disk has %s, so it is given more than it can hold",
				m.Name, render.Bytes(m.Capacity()), render.Bytes(total))
		}
	}
}

func blockErrors(s *Subject) {
	count := 0
	if blocks, asked := cmp.Or(s.Survey, &inspect.Survey{}).Blocks[api.RefTo(s)]; asked && s.Live() != nil {
		s.Skip(blocks.Err)
		needed := map[string]bool{}
		for _, block := range slices.Concat(slices.Collect(maps.Values(blocks.ByNode))...) {
			if block.References > 0 {
				needed[block.Hash] = true
			}
		}
		count = len(needed)
	} else if s.Status.BlockErrors != nil {
		count = *s.Status.BlockErrors
	} else if s.askedGarage() != nil {
		s.Skip(errors.New("the file has no list of blocks in error"))
	}
	if count > 0 {
		s.Report(s.Object(), s.Command("blocks", "list"), "%s cannot be fetched or copied, so objects may have lost copies or be unreadable", render.Count(count, "block"))
		s.soften(len(s.OutIDs()) > 0)
	}
}

func layoutUnsettled(s *Subject) {
	history, live := s.History(), s.Live()
	// Without trackers, a store of one node looks unsettled for good.
	if live == nil && (history == nil || s.Frozen() != "" || (!history.Settled() && len(s.Peers()) == 1)) {
		s.askedGarage()
		return
	}
	if history.Settled() {
		return
	}
	var behind, gone []string
	for _, id := range slices.Sorted(maps.Keys(history.Trackers)) {
		if history.Trackers[id].Sync < history.CurrentVersion {
			behind = append(behind, s.Called(id))
			if live != nil && !live.Up(id) && s.Holder(id) == nil {
				gone = append(gone, s.Called(id))
			}
		}
	}
	switch {
	case len(gone) > 0:
		s.Report(s.Object(), "if they are gone for good: "+s.Command("layout", "skip-dead-nodes"),
			"layout v%d cannot settle, and no other change can follow it: it waits for %s, down and with no object here", history.CurrentVersion, render.Names(gone))
		s.harden(true)
	case !s.Found("work-in-progress") && (!s.Settling() || len(s.OutIDs()) > 0):
		s.Report(s.Object(), s.Command("layout", "--live"), "layout v%d has not settled, so no other change can follow it: it waits for %s",
			history.CurrentVersion, cmp.Or(render.Names(behind), "data to move or for a node that is down"))
	}
}

func layoutStaged(s *Subject) {
	live := s.askedGarage()
	if live == nil {
		return
	}
	var changes []string
	for _, role := range live.Layout.StagedRoles {
		// The operator stages the roles of new nodes until there are enough, and a removal just before it applies it.
		if m := s.Holder(role.ID); m == nil || (role.Remove && !m.Draining() && !api.Deleting(cmp.Or(m.Node, &api.Node{}))) || (!role.Remove && m.HoldsRole()) {
			changes = append(changes, role.String())
		}
	}
	if live.Layout.StagedParameters != nil {
		changes = append(changes, "another zone redundancy")
	}
	if len(changes) > 0 {
		s.Report(s.Object(), "unless another site is about to apply them: "+s.Command("layout", "revert"),
			"layout changes are staged that no object here asks for (%s); the operator changes no layout until they are applied or reverted", strings.Join(changes, "; "))
	}
}

func roleOrphaned(s *Subject) {
	// A handle, or one site of several, does not have an object for every role.
	if s.Spec.Storage == nil || len(s.Spec.RemoteClusters) > 0 || s.cannotSee(inspect.Nodes.Collection) || s.askedGarage() == nil {
		return
	}
	// The identity of a Pod with no GarageNode is known only while it is up.
	anonymous := slices.ContainsFunc(s.Peers(), func(m *inspect.Member) bool { return m.Node == nil && m.ID() == "" })
	for _, role := range s.Live().Layout.Roles {
		if s.Live().Up(role.ID) || s.Holder(role.ID) != nil || (anonymous && s.Skip(errors.New("a Pod that is down has no known identity"))) {
			continue
		}
		s.Report(s.Object(), s.Command("layout", "--live"), "the layout has %s, which is down and has no object here; it blocks drains and cycles", role)
	}
}

func zoneRedundancyIgnored(s *Subject) {
	if s.Spec.Replication.MinZones == 0 || s.askedGarage() == nil {
		return
	}
	if layout, _ := s.Layout(); len(layout.Roles) > 0 && layout.AtLeastZones != s.Spec.Replication.MinZones {
		have := "maximum"
		if layout.AtLeastZones > 0 {
			have = fmt.Sprint("at least ", layout.AtLeastZones)
		}
		s.Report(s.Object(), fmt.Sprintf("stage it yourself, then apply the layout: %s -- layout config -r %d", s.Command("cli"), s.Spec.Replication.MinZones),
			"the spec asks for copies in at least %s, but the layout's zone redundancy is %s", render.Count(s.Spec.Replication.MinZones, "zone"), have)
	}
}
