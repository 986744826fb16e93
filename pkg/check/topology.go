package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

func topologyChecks() []Check {
	return []Check{
		{"layout-impossible", Error, "Garage refuses the layout that the specs describe: too few storage nodes or zones, or a zone that has only gateways.", ofStorage(layoutImpossible)},
		{"factor-low", Warning, "With replication factor 1 one lost disk loses data. With factor 2, unless the mode is dangerous, any node down stops writes.", ofStorage(factorLow)},
		{"consistency-relaxed", Warning, "The consistency mode is degraded or dangerous. Reads can be stale, and the operator refuses to drain or cycle a node.", ofStorage(consistencyRelaxed)},
		{"host-loss", Warning, "So many storage nodes run on one Kubernetes Node that its loss or drain stops writes.", ofStorage(hostLoss)},
		{"zone-loss", Warning, "The storage spans several zones, Garage's or Kubernetes', but the loss of one of them stops writes.", ofStorage(zoneLoss)},
		{"single-zone", Info, "All storage is in one Garage zone, so Garage cannot keep copies apart.", ofStorage(singleZone)},
		{"capacity-unusable", Info, "Nodes or zones are so uneven that a quarter or more of the declared capacity cannot be used.", ofStorage(capacityUnusable)},
	}
}

// ofStorage leaves out edge gateways and handles, whose store has the finding itself.
func ofStorage(find func(*Subject)) func(*Subject) {
	return func(s *Subject) {
		if s.Spec.Storage != nil {
			find(s)
		}
	}
}

// plannedLayout is the layout that the specs ask for. Generated nodes are equal, so any size will do for them.
func (s *Subject) plannedLayout() (quorum.Layout, error) {
	layout := quorum.Layout{Factor: s.Factor(), Mode: quorum.Mode(s.Mode()), AtLeastZones: s.Spec.Replication.MinZones}
	for _, c := range append([]*inspect.Cluster{s.Cluster}, s.Attached...) {
		zone := cmp.Or(c.Spec.Zone, "default")
		if c.AutoStorage() {
			for i := range min(c.Spec.Storage.Replicas, api.MaxReplicas) {
				layout.Roles = append(layout.Roles, quorum.Role{ID: c.AutoNodeName(i), Zone: zone, Capacity: 1 << 30})
			}
		}
		if c.Spec.Gateway != nil && c.Spec.Gateway.Replicas > 0 && c.Policy(api.TierGateway) == api.PolicyAuto {
			layout.Roles = append(layout.Roles, quorum.Role{ID: c.GatewayWorkload(), Zone: zone})
		}
	}
	for _, m := range s.handWritten() {
		layout.Roles = append(layout.Roles, quorum.Role{ID: m.RoleID(), Zone: m.Node.Spec.Zone, Capacity: m.Capacity()})
	}
	for _, in := range s.specs() {
		if len(in.Set("zoneFrom"))+len(in.Set(nodeLocalPools))+len(in.Set("remoteClusters")) > 0 {
			return layout, errors.New("with zoneFrom, node-local pools or remote clusters, the specs do not show the whole layout")
		}
	}
	if s.Survey.Offline() && !s.AutoStorage() && len(layout.Storage()) < layout.Factor {
		return layout, inspect.ErrOffline
	}
	return layout, nil
}

// wholeLayout is the layout as it is, or for manifests as it will be. It skips the check if there may be more to it.
func (s *Subject) wholeLayout() (layout quorum.Layout, ok bool) {
	var err error
	if s.Survey.Manifests != nil {
		layout, err = s.plannedLayout()
	} else if layout, ok = s.Layout(); !ok {
		s.askedGarage()
		return layout, false
	}
	layout.Unsettled = false
	return layout, !s.Skip(err) && len(layout.Storage()) >= layout.Factor
}

func layoutImpossible(s *Subject) {
	waiting := slices.ContainsFunc(s.Members, func(m *inspect.Member) bool { return !m.HoldsRole() })
	if s.cannotSee(inspect.Nodes.Collection) || s.Found("scale-down-blocked") || (s.Survey.Manifests == nil && !waiting) {
		return
	}
	if layout, err := s.plannedLayout(); !s.Skip(err) && len(layout.Storage()) > 0 && layout.Validate() != nil {
		s.Report(s.Object(), "add storage nodes, or move the gateways into a zone that has storage", "Garage refuses this layout: %v", layout.Validate())
	}
}

func factorLow(s *Subject) {
	remedy := "with three storage nodes or more, and a minute's outage: " + s.Command("migrate", "replication-factor", "--factor", "3", "--dry-run")
	if s.Survey.Manifests != nil {
		remedy = "set spec.replication.factor: 3 before the cluster is created"
	}
	if _, write := quorum.Quorums(s.Factor(), quorum.Mode(s.Mode())); s.Factor() == 1 {
		s.Report(s.Object(), remedy, "the replication factor is 1: each object has one copy, and any lost disk loses data")
	} else if write == s.Factor() {
		s.Report(s.Object(), remedy, "with replication factor %d and mode %s a write needs every copy, so any node down stops writes, in a rollout too", s.Factor(), s.Mode())
	}
}

func consistencyRelaxed(s *Subject) {
	risk := map[quorum.Mode]string{
		quorum.Degraded:  "a read can miss the latest write",
		quorum.Dangerous: "a write is confirmed with one copy and can be lost with it",
	}[quorum.Mode(s.Mode())]
	if risk != "" {
		s.Report(s.Object(), "set spec.replication.consistencyMode: "+api.ModeConsistent, "the consistency mode is %s: %s, and no node can be drained or cycled", s.Mode(), risk)
	}
}

// domains are role IDs by something that can fail as one: a host or a zone.
type domains map[string][]string

func (d domains) add(name, id string) {
	if name != "" {
		d[name] = append(d[name], id)
	}
}

// reportFatal reports the domains whose loss stops writes. Where any one node does, the factor is the finding.
func (s *Subject) reportFatal(layout quorum.Layout, what, scenario string, all domains) {
	if _, write := quorum.Quorums(layout.Factor, layout.Mode); write == layout.Factor {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		stops := map[quorum.Answer]string{quorum.No: "stops", quorum.MayLose: "may stop"}[layout.Survives(all[name]...).Writes]
		if stops == "" {
			continue
		}
		remedy := fmt.Sprintf("spread the storage over at least %d %ss", layout.Factor, scenario)
		if s.Survey.Manifests == nil {
			remedy += "; for the details: " + s.Command("what-if", "--down", scenario+"="+name)
		}
		s.Report(s.Object(), remedy, "%s %s has %d of the %d storage nodes, so its loss %s writes", what, name, len(all[name]), len(layout.Storage()), stops)
	}
}

// storageBy sorts the storage nodes by where their members are.
func (s *Subject) storageBy(layout quorum.Layout, place func(*inspect.Member) string) domains {
	all, storage := domains{}, layout.Storage()
	for _, m := range s.Members {
		if slices.ContainsFunc(storage, func(r quorum.Role) bool { return r.ID == m.RoleID() }) {
			all.add(place(m), m.RoleID())
		}
	}
	return all
}

func hostLoss(s *Subject) {
	if s.Survey.Manifests != nil {
		s.Skip(errors.New("hosts are known only once the Pods run"))
	} else if layout, ok := s.wholeLayout(); !s.cannotSee(inspect.Pods.Collection) && ok {
		s.reportFatal(layout, "the host", "host", s.storageBy(layout, (*inspect.Member).Host))
	}
}

func garageZones(layout quorum.Layout) domains {
	zones := domains{}
	for _, r := range layout.Storage() {
		zones.add(r.Zone, r.ID)
	}
	return zones
}

func zoneLoss(s *Subject) {
	layout, ok := s.wholeLayout()
	if s.cannotSee(inspect.Nodes.Collection) || !ok {
		return
	}
	zones := garageZones(layout)
	if len(zones) > 1 {
		s.reportFatal(layout, "the zone", "zone", zones)
	}
	if s.Survey.Manifests != nil || s.cannotSee(inspect.Pods.Collection) || s.Skip(s.Snapshot.Unread(inspect.Hosts.Collection)) {
		return
	}
	hosts := s.storageBy(layout, (*inspect.Member).Host)
	if ofHosts := s.storageBy(layout, (*inspect.Member).HostZone); len(ofHosts) > 1 {
		// A zone that is one host, or one of Garage's zones, has been reported as that.
		maps.DeleteFunc(ofHosts, func(name string, ids []string) bool {
			return zones[name] != nil || slices.ContainsFunc(slices.Collect(maps.Values(hosts)), func(same []string) bool { return slices.Equal(ids, same) })
		})
		s.reportFatal(layout, "the Kubernetes zone", "zone", ofHosts)
	}
}

func singleZone(s *Subject) {
	if layout, ok := s.wholeLayout(); !s.cannotSee(inspect.Nodes.Collection) && ok && len(garageZones(layout)) == 1 && layout.Factor > 1 {
		s.Report(s.Object(), "if the nodes are in different racks or zones, say so with zoneFrom or each node's zone",
			"all storage is in the zone %s: it does not survive that zone's loss, and Garage may put every copy in one place", layout.Storage()[0].Zone)
	}
}

func capacityUnusable(s *Subject) {
	layout, ok := s.wholeLayout()
	if s.cannotSee(inspect.Nodes.Collection) || !ok || slices.ContainsFunc(s.Members, (*inspect.Member).Sibling) {
		return
	}
	var even int64
	for _, r := range layout.Storage() {
		even += r.Capacity / int64(layout.Factor)
	}
	if usable := layout.UsableCapacity(); usable > 0 && usable <= even/4*3 {
		s.Report(s.Object(), "to find where more capacity helps: "+s.Command("what-if", "--add", "ZONE:CAPACITY"),
			"the layout holds %s, where evenly spread nodes of the same total would hold %s", render.Bytes(usable), render.Bytes(even))
	}
}
