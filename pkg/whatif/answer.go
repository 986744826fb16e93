package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Result is the result of the what-if command.
type Result struct {
	render.Header
	// Answer is the worst of the stores'.
	Answer quorum.Answer `json:"answer"`
	Stores []Store       `json:"stores"`
}

// Store is the answer for one store.
type Store struct {
	Cluster string        `json:"cluster"`
	Answer  quorum.Answer `json:"answer"`
	Summary string        `json:"summary"`
	quorum.Outcome
	Factor int    `json:"replicationFactor,omitempty"`
	Mode   string `json:"consistencyMode,omitempty"`
	// Live is set when the layout is Garage's own, and not as the objects describe it.
	Live bool `json:"live"`
	// Usable capacities are in bytes, and left out when they are not known or the layout is impossible.
	UsableBefore int64 `json:"usableCapacityBefore,omitempty"`
	UsableAfter  int64 `json:"usableCapacityAfter,omitempty"`
	// Fits says, after a removal, whether the remaining disks have room for the data.
	Fits  quorum.Answer `json:"fits,omitempty"`
	Nodes []Role        `json:"nodes"`
	Notes []string      `json:"notes"`
}

// Role is one node and its fate.
type Role struct {
	Name     string `json:"name"`
	Zone     string `json:"zone"`
	Host     string `json:"host,omitempty"`
	Gateway  bool   `json:"gateway"`
	Capacity int64  `json:"capacity,omitempty"`
	Fate     Fate   `json:"fate"`
}

// Fate is what becomes of a node.
type Fate string

// Fates.
const (
	StaysUp     Fate = "up"
	GoesDown    Fate = "goes down"
	AlreadyDown Fate = "already down"
	Removed     Fate = "removed"
	Added       Fate = "added"
	NotKnown    Fate = "unknown"
)

// Ask answers for each store behind the clusters. Of several, it leaves out those that the scenario does not touch.
func Ask(s *inspect.Snapshot, clusters []*inspect.Cluster, scenario Scenario) (*Result, error) {
	stores := inspect.Stores(clusters)
	if len(stores) > 1 && scenario.Changes() {
		return nil, errors.New("--remove and --add are about one store, and there are several; name its cluster")
	}
	result, matched := &Result{Header: render.Kind("WhatIf"), Answer: quorum.Yes, Stores: []Store{}}, map[Target]bool{}
	for _, c := range stores {
		q := question{Cluster: c, Scenario: scenario}
		q.before, q.complete = c.Layout()
		q.after = q.before.With(scenario.Add...)
		resolve := func(targets []Target) (all []string) {
			for _, target := range targets {
				ids := target.ids(c, q.after)
				all, matched[target] = append(all, ids...), matched[target] || len(ids) > 0
			}
			return all
		}
		q.down, q.removed = resolve(scenario.Down), resolve(scenario.Remove)
		// A zone may also be that of a site which no object here describes.
		unseen := q.blind() != nil || (!q.complete && slices.ContainsFunc(q.Down, func(t Target) bool { return t.Kind == Zone }))
		if len(stores) == 1 || len(q.down) > 0 || (unseen && c.Shape() != api.ShapeHandle) {
			store := q.answer()
			result.Stores, result.Answer = append(result.Stores, store), worst(result.Answer, store.Answer)
		}
	}
	for _, target := range slices.Concat(scenario.Down, scenario.Remove) {
		if !matched[target] {
			if err := target.unmatched(s, stores); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

func worst(answers ...quorum.Answer) quorum.Answer {
	order := []quorum.Answer{quorum.Yes, quorum.Unknown, quorum.MayLose, quorum.No}
	return slices.MaxFunc(answers, func(a, b quorum.Answer) int { return slices.Index(order, a) - slices.Index(order, b) })
}

// question is a scenario put to one store.
type question struct {
	*inspect.Cluster
	Scenario
	before, after quorum.Layout
	complete      bool
	down, removed []string
}

// blind says why it is not known which nodes the scenario takes down.
func (q *question) blind() error {
	err := q.Snapshot.Unread(inspect.Nodes.Collection)
	if err != nil && len(q.Members) > 0 && q.Members[0].Pod != nil && q.Members[0].Pod.Labels[api.LabelNode] == "" {
		err = nil // a legacy StatefulSet has no GarageNodes
	}
	for _, target := range q.Down {
		inGarage := slices.ContainsFunc(q.before.Roles, func(r quorum.Role) bool { return r.Zone == target.Name })
		if target.Kind == Host {
			err = cmp.Or(err, q.Snapshot.Unread(inspect.Pods.Collection))
		} else if target.Kind == Zone && !inGarage {
			err = cmp.Or(err, q.Snapshot.Unread(inspect.Pods.Collection), q.Snapshot.Unread(inspect.Hosts.Collection))
		}
	}
	return err
}

func (q *question) answer() Store {
	store := Store{Cluster: api.RefTo(q).String(), Factor: q.before.Factor, Mode: string(q.before.Mode), Live: q.Live() != nil, Nodes: q.roles(), Notes: []string{}}
	note := func(format string, args ...any) { store.Notes = append(store.Notes, fmt.Sprintf(format, args...)) }
	if q.after = q.after.Without(q.removed...); q.Changes() {
		q.after.Unsettled = false // the question is about the state that the change ends in
	} else {
		q.after = q.before
	}
	if !q.complete {
		store.Answer, store.Outcome = quorum.Unknown, quorum.Outcome{Reads: quorum.Unknown, Writes: quorum.Unknown}
		store.Summary = "the objects here do not describe the whole store, and " + q.whyNotLive()
		return store
	}
	if !slices.ContainsFunc(store.Nodes, func(r Role) bool { return !r.Gateway && r.Capacity == 0 }) {
		store.UsableBefore, store.UsableAfter = q.before.UsableCapacity(), q.after.UsableCapacity()
	} else if q.Changes() {
		note("the capacity of some nodes is known only to Garage")
	}
	if err := q.after.Validate(); err != nil && q.Changes() {
		store.Answer, store.Outcome = quorum.No, quorum.Outcome{Reads: quorum.Unknown, Writes: quorum.Unknown}
		store.Summary = "Garage would refuse the change: " + err.Error()
		return store
	}

	store.Outcome = q.after.Survives(slices.Concat(q.down, q.OutIDs())...)
	doubt := q.doubt(store.Nodes)
	if doubt != "" {
		store.Reads, store.Writes = worst(store.Reads, quorum.Unknown), worst(store.Writes, quorum.Unknown)
	}
	store.Answer, store.Summary = worst(store.Reads, store.Writes), summary(store.Outcome, doubt)
	if len(q.removed) > 0 {
		q.weigh(&store, note)
	}
	q.addNotes(store, note)
	return store
}

// weigh adds whether the data fits after a removal. The summary goes to the worst of the answers.
func (q *question) weigh(store *Store, note func(string, ...any)) {
	const unknown = "whether the data fits on the remaining disks is not known: they are not reported, or also hold other things"
	var short []string
	switch store.Fits, short, _ = q.before.FitsOwnData(q.after, q.Stored); {
	case store.Fits == quorum.No && store.Answer != quorum.No:
		for i, id := range short {
			short[i] = q.Called(id)
		}
		store.Answer, store.Summary = quorum.No, "the data would not fit on "+render.Names(short)
	case store.Fits == quorum.Unknown && store.Answer == quorum.Yes:
		store.Answer, store.Summary = quorum.Unknown, store.Summary+", but "+unknown
	case store.Fits == quorum.Unknown:
		note(unknown)
	}
}

// doubt is why even a Yes cannot be trusted, or is empty.
func (q *question) doubt(roles []Role) string {
	health, out, drain, now := q.Health(), q.OutIDs(), q.Status.StorageDrain, q.before
	draining := drain != nil && drain.CompletedAt.IsZero()
	now.Unsettled = false
	switch unseen := slices.IndexFunc(roles, func(r Role) bool { return r.Fate == NotKnown && !r.Gateway }); {
	case q.blind() != nil:
		return fmt.Sprintf("which nodes go down is not known (%v)", q.blind())
	case q.unidentified() != nil:
		return fmt.Sprintf("the Garage identity of %s is not known", q.unidentified().Name)
	case q.Changes() && slices.Contains([]quorum.Answer{quorum.No, quorum.MayLose}, now.Survives(out...).Reads):
		return "so many nodes are down now that some objects may not be readable, and then they cannot move and may be lost"
	case unseen >= 0:
		return fmt.Sprintf("whether %s is up now is not known, and %s", roles[unseen].Name, q.whyNotLive())
	case q.Live() == nil && health != nil && q.Frozen() == "" && health.StorageNodes-health.StorageNodesOK > len(out):
		return fmt.Sprintf("Garage last reached only %d of %d storage nodes, and %s", health.StorageNodesOK, health.StorageNodes, q.whyNotLive())
	case q.after.Unsettled:
		return "an earlier layout change is still moving data"
	case draining && len(q.down) > 0:
		return "a drain is under way, and a Pod that is replaced before it ends can stall it for good"
	case draining && q.Live() == nil && drain.QuietSince.IsZero():
		return "a drain may still be moving data, and " + q.whyNotLive()
	case q.Live() == nil && (q.Status.FactorMigration.Running() || q.FactorDropped()):
		return "the layout may not have the replication factor of the spec"
	}
	return ""
}

// unidentified returns a storage member that goes down and may hold one of the roles that no member is known to hold.
func (q *question) unidentified() *inspect.Member {
	unclaimed := slices.ContainsFunc(q.before.Storage(), func(r quorum.Role) bool { return q.Holder(r.ID) == nil })
	for _, m := range q.Peers() {
		if unclaimed && m.Stores() && m.ID() == "" && inspect.PodReady(m.Pod) && slices.Contains(q.down, m.RoleID()) {
			return m
		}
	}
	return nil
}

func (q *question) whyNotLive() string {
	if err := q.LiveError(); err != nil && !errors.Is(err, inspect.ErrNotRead) {
		return "Garage could not be asked: " + err.Error()
	}
	return "Garage was not asked"
}

func summary(o quorum.Outcome, doubt string) string {
	verb := map[quorum.Answer]string{quorum.Yes: "carry on", quorum.No: "fail", quorum.MayLose: "may fail", quorum.Unknown: "are in doubt"}
	switch {
	case worst(o.Reads, o.Writes) == quorum.Unknown:
		return cmp.Or(doubt, "it depends on the consistency mode or the replication factor, which is not known")
	case o.Reads == o.Writes:
		return "reads and writes " + verb[o.Reads]
	}
	return fmt.Sprintf("writes %s; reads %s", verb[o.Writes], verb[o.Reads])
}

func (q *question) addNotes(store Store, note func(string, ...any)) {
	if worst(store.Reads, store.Writes) == quorum.MayLose {
		note("that depends on which nodes share a partition, and Garage does not tell")
	}
	if before, after := q.before.ZoneRedundancy(), q.after.ZoneRedundancy(); after < before {
		note("each object would be in %s instead of %d, and Garage gives no warning of that", render.Count(after, "zone"), before)
	}
	if len(q.Add) > 0 && store.UsableAfter > 0 && store.UsableAfter <= store.UsableBefore && len(q.removed) == 0 {
		note("this adds no usable capacity: other zones or nodes are the limit")
	}
	serving := func(r Role) bool { return r.Gateway && r.Fate == StaysUp }
	if slices.ContainsFunc(store.Nodes, func(r Role) bool { return r.Gateway && r.Fate != AlreadyDown }) && !slices.ContainsFunc(store.Nodes, serving) && store.Answer == quorum.Yes {
		note("no gateway stays up, so clients that use only the gateway Service are cut off")
	}
	// Garage keeps buckets and keys on every node, gateways too, and needs a majority of them all.
	up := len(q.after.Without(slices.Concat(q.down, q.OutIDs())...).Roles)
	if store.Answer == quorum.Yes && 2*up <= len(q.after.Roles) && q.after.Mode != quorum.Dangerous {
		note("with %d of %d nodes up, objects are served, but creating or listing buckets and changing keys can fail", up, len(q.after.Roles))
	}
	if len(q.Down) > 0 && len(q.down) == 0 && q.blind() == nil {
		note("no node of this store runs there")
	}
	onHosts := slices.ContainsFunc(q.Down, func(t Target) bool { return t.Kind == Host })
	if onHosts && slices.ContainsFunc(store.Nodes, func(r Role) bool { return r.Host == "" && r.Fate == StaysUp && !r.Gateway }) {
		note("nodes with no known host are taken to run elsewhere; -A also looks for other sites in this Kubernetes cluster")
	}
	if !store.Live {
		note("this is the layout as the objects describe it; %s", q.whyNotLive())
	}
}

func (q *question) roles() []Role {
	roles, out := []Role{}, q.OutIDs()
	for i, r := range q.after.Roles {
		role, m := Role{Name: q.Called(r.ID), Zone: r.Zone, Gateway: r.Capacity == 0, Capacity: r.Capacity, Fate: StaysUp}, q.Holder(r.ID)
		if m != nil {
			role.Host, role.Capacity = m.Host(), m.Capacity()
		}
		switch {
		case slices.Contains(q.removed, r.ID):
			role.Fate = Removed
		case slices.Contains(out, r.ID):
			role.Fate = AlreadyDown
		case slices.Contains(q.down, r.ID):
			role.Fate = GoesDown
		case i >= len(q.before.Roles):
			role.Fate = Added
		case q.Live() == nil && m != nil && m.Assess().State != inspect.Up:
			role.Fate = NotKnown
		}
		roles = append(roles, role)
	}
	slices.SortStableFunc(roles, func(a, b Role) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Name, b.Name)) })
	return roles
}
