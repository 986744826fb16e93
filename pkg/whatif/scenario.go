// Package whatif answers what an outage or a change of nodes would do to a store. It touches nothing.
package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// The kinds of thing that can go down.
const (
	Node = "node"
	Zone = "zone"
	Host = "host"
)

// Target is a node, a zone or a host.
type Target struct{ Kind, Name string }

// Scenario is what is supposed to happen, all at once.
type Scenario struct {
	Down, Remove []Target
	Add          []quorum.Role
	// Stored is the size of all the store's buckets, when Garage has told it.
	Stored *int64
}

// Parse reads KIND=NAME, NODE and ZONE:CAPACITY.
func Parse(down, remove, add []string) (Scenario, error) {
	var s Scenario
	for _, text := range down {
		kind, name, _ := strings.Cut(text, "=")
		if name == "" || !slices.Contains([]string{Node, Zone, Host}, kind) {
			return s, fmt.Errorf("--down %q is not node=NAME, zone=NAME or host=NAME", text)
		}
		s.Down = append(s.Down, Target{kind, name})
	}
	for _, name := range remove {
		s.Remove = append(s.Remove, Target{Node, name})
	}
	for i, text := range add {
		zone, capacity, _ := strings.CutLast(text, ":")
		size, err := api.ParseQuantity(strings.TrimSuffix(capacity, "B"))
		if zone == "" || err != nil || size.CmpInt64(quorum.LeastCapacity) < 0 || size.CmpInt64(1<<60) > 0 {
			return s, fmt.Errorf("--add %q is not ZONE:CAPACITY with a capacity from 1Ki to 1Ei, such as rack-a:500Gi", text)
		}
		s.Add = append(s.Add, quorum.Role{ID: fmt.Sprintf("new-%d", i+1), Zone: zone, Capacity: size.Value(), Disk: quorum.EmptyDisk(size.Value())})
	}
	if len(down)+len(remove)+len(add) == 0 {
		return s, errors.New("say what happens, with --down, --remove or --add")
	}
	return s, nil
}

// Changes reports whether the scenario changes the layout.
func (s Scenario) Changes() bool { return len(s.Remove)+len(s.Add) > 0 }

// NeedsHosts reports whether Kubernetes' Nodes bear on the scenario.
func (s Scenario) NeedsHosts() bool {
	return slices.ContainsFunc(s.Down, func(t Target) bool { return t.Kind != Node })
}

// ids returns the identities of a store that the target covers. Some may hold no role.
func (t Target) ids(store *inspect.Cluster, layout quorum.Layout) []string {
	var ids []string
	for _, m := range store.Peers() {
		if t.covers(m) {
			ids = append(ids, m.RoleID())
		}
	}
	for _, role := range layout.Roles {
		if (t.Kind == Zone && role.Zone == t.Name) || (t.Kind == Node && len(t.Name) >= 8 && strings.HasPrefix(role.ID, t.Name) && store.Live().Role(role.ID) != nil) {
			ids = append(ids, role.ID)
		}
	}
	if len(store.Spec.RemoteClusters) > 0 && t.Kind != Node { // another site may run on the same hosts
		for _, c := range store.Snapshot.Clusters() {
			for _, m := range c.Members {
				if t.covers(m) && store.Live().Role(m.ID()) != nil {
					ids = append(ids, m.ID())
				}
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (t Target) covers(m *inspect.Member) bool {
	switch t.Kind {
	case Zone:
		return m.Zone() == t.Name || m.HostZone() == t.Name
	case Host:
		return m.Host() == t.Name
	}
	return m.Name == t.Name || (len(t.Name) >= 8 && strings.HasPrefix(m.ID(), t.Name))
}

// unmatched says why a target that covers no identity is a mistake. A host or zone of Kubernetes' is none.
func (t Target) unmatched(s *inspect.Snapshot, stores []*inspect.Cluster) error {
	var known []string
	for _, host := range inspect.Hosts.All(s) {
		known = append(known, map[string]string{Host: host.Name, Zone: inspect.ZoneOf(host)}[t.Kind])
	}
	if t.Kind != Node && slices.Contains(known, t.Name) {
		return nil
	}
	for _, store := range stores {
		for _, m := range store.Peers() {
			known = append(known, map[string]string{Node: m.Name, Zone: m.Zone(), Host: m.Host()}[t.Kind])
		}
	}
	slices.Sort(known)
	list := cmp.Or(render.Names(slices.DeleteFunc(slices.Compact(known), func(name string) bool { return name == "" })), "none")
	if err := cmp.Or(s.Unread(inspect.Pods.Collection), s.Unread(inspect.Hosts.Collection)); t.Kind != Node && err != nil {
		return fmt.Errorf("no Garage node is seen in the %s %q, and whether there is such a %s is not known (%w); the nodes are in: %s", t.Kind, t.Name, t.Kind, err, list)
	}
	return fmt.Errorf("there is no %s %q; there are: %s", t.Kind, t.Name, list)
}

// Concerns keeps the clusters whose Garage is worth asking. Of a fleet, few run on any one host.
func (s Scenario) Concerns(clusters []*inspect.Cluster) []*inspect.Cluster {
	stores := inspect.Stores(clusters)
	if len(stores) == 1 {
		return stores
	}
	return slices.DeleteFunc(stores, func(store *inspect.Cluster) bool {
		layout, complete := store.Layout()
		return complete && !slices.ContainsFunc(s.Down, func(t Target) bool { return len(t.ids(store, layout)) > 0 })
	})
}
