package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Layout is the result of the layout command.
type Layout struct {
	render.Header
	Cluster string `json:"cluster"`
	// Live is set when Garage itself answered. Otherwise the roles are as the operator last saw them.
	Live bool `json:"live"`
	// Caveat says why the operator's view may be out of date or incomplete.
	Caveat         string             `json:"caveat,omitempty"`
	UsableCapacity int64              `json:"usableCapacityBytes,omitempty"`
	Roles          []Role             `json:"roles"`
	History        *api.LayoutHistory `json:"history,omitempty"`
	// Staged is null when it is not known.
	Staged           []admin.Role      `json:"staged"`
	StagedParameters *admin.Parameters `json:"stagedParameters,omitempty"`
}

// Role is one identity's place in the layout.
type Role struct {
	ID string `json:"id,omitempty"`
	// Node is empty for a role that no object here stands for.
	Node       string        `json:"node,omitempty"`
	Role       string        `json:"role"`
	Zone       string        `json:"zone"`
	Capacity   int64         `json:"capacityBytes,omitempty"`
	Partitions *int          `json:"partitions,omitempty"`
	State      inspect.State `json:"state"`
	Tags       []string      `json:"tags,omitempty"`
}

// NewLayout describes the layout of a cluster's store.
func NewLayout(c *inspect.Cluster) *Layout {
	layout, complete := c.Layout()
	live := c.Live()
	result := &Layout{Header: render.Kind("Layout"), Cluster: api.RefTo(c).String(), Live: live != nil, History: c.History(), Roles: []Role{}}
	members := map[string]*inspect.Member{}
	for _, m := range c.Peers() {
		members[m.RoleID()] = m
	}
	for _, r := range layout.Roles {
		result.Roles = append(result.Roles, newRole(r, members[r.ID], live))
	}
	slices.SortStableFunc(result.Roles, func(a, b Role) int {
		return cmp.Or(cmp.Compare(b.Role, a.Role), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Node, b.Node))
	})
	if live != nil {
		result.UsableCapacity = live.Layout.PartitionSize * quorum.Partitions
		result.Staged, result.StagedParameters = append([]admin.Role{}, live.Layout.StagedRoles...), live.Layout.StagedParameters
	} else if frozen := cmp.Or(c.Store, c).Frozen(); frozen != "" {
		result.Caveat = "this may be out of date, because " + frozen
	} else if !complete {
		result.Caveat = "the store has roles that no object here stands for"
	}
	return result
}

func newRole(r quorum.Role, m *inspect.Member, live *inspect.Live) Role {
	role := Role{Role: api.TierGateway, Zone: r.Zone, State: inspect.Disconnected}
	if r.Capacity > 0 {
		role.Role, role.Partitions = api.TierStorage, r.Stored
	}
	if m != nil {
		role.ID, role.Node, role.Capacity, role.State = m.ID(), m.Name, m.Capacity(), m.Assess().State
		if m.Node != nil {
			role.Tags = m.Node.Status.Tags
		}
	}
	if held := live.Role(r.ID); held != nil {
		role.ID, role.Capacity, role.Tags = held.ID, held.Capacity, held.Tags
		if m == nil && live.Up(r.ID) {
			role.State = inspect.Up
		}
	}
	return role
}

// Text writes the roles, the versions and what is staged.
func (r *Layout) Text(p *render.Printer) {
	facts := []string{"as the operator last saw it"}
	if r.Live {
		facts = []string{"as Garage reports it", render.Bytes(r.UsableCapacity) + " usable"}
	}
	summary := ClusterStatus{}
	if r.History != nil {
		summary.LayoutVersion, summary.LayoutSettled = r.History.CurrentVersion, new(r.History.Settled())
	}
	p.Line("%s   layout %s", render.Bold(r.Cluster), summary.layout())
	p.Facts(facts...)
	p.Blank()
	roles := p.Table("ID", "NODE", "ROLE", "ZONE", "CAPACITY", "PARTITIONS", "STATE", "+TAGS")
	for _, role := range r.Roles {
		partitions := ""
		if role.Partitions != nil {
			partitions = fmt.Sprint(*role.Partitions)
		} else if role.Role == api.TierStorage {
			partitions = render.Unknown
		}
		roles.Row(cmp.Or(api.ShortID(role.ID), render.Unknown), role.Node, role.Role, role.Zone, capacity(role.Role, role.Capacity),
			partitions, stateText(role.State), strings.Join(role.Tags, ","))
	}
	roles.Flush()
	r.historyText(p)
	p.Blank()
	r.stagedText(p)
	if r.Caveat != "" {
		p.Item(render.Warn("!"), r.Caveat+".")
	}
}

func (r *Layout) historyText(p *render.Printer) {
	if r.History == nil {
		return
	}
	p.Blank()
	versions := p.Table("VERSION", "STATUS", "STORAGE", "GATEWAYS")
	for _, v := range r.History.Versions {
		versions.Row(v.Version, v.Status, v.StorageNodes, v.GatewayNodes)
	}
	versions.Flush()
	if len(r.History.Trackers) > 0 {
		p.Blank()
		trackers := p.Table("TRACKER", "ACK", "SYNC", "SYNC ACK")
		for _, id := range slices.Sorted(maps.Keys(r.History.Trackers)) {
			t := r.History.Trackers[id]
			trackers.Row(api.ShortID(id), t.Ack, t.Sync, t.SyncAck)
		}
		trackers.Flush()
	}
}

func (r *Layout) stagedText(p *render.Printer) {
	switch {
	case !r.Live:
		p.Line("Staged changes and trackers: unknown; --live asks Garage.")
	case len(r.Staged) == 0 && r.StagedParameters == nil:
		p.Line("Nothing is staged.")
	}
	for _, change := range r.Staged {
		p.Item(render.Warn("!"), "staged: "+change.String())
	}
	if r.StagedParameters != nil {
		p.Item(render.Warn("!"), "staged: a new zone redundancy")
	}
}
