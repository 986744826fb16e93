package nodeconfig

import (
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Rendered is the garage.toml that the operator has mounted in one node.
type Rendered struct {
	render.Header
	Node   string `json:"node"`
	Source string `json:"source"`
	// TOML has its secrets masked.
	TOML  string   `json:"toml"`
	Notes []string `json:"notes,omitempty"`
}

// Text implements render.Result. The command prints TOML itself, byte for byte.
func (r *Rendered) Text(p *render.Printer) {
	for _, note := range r.Notes {
		p.Item(render.Warn("!"), note)
	}
}

// Members are those with a Garage Pod: all of them, or the one whose own or Pod's name is given.
func Members(c *inspect.Cluster, name string) ([]*inspect.Member, error) {
	if err := c.Snapshot.Unread(inspect.Pods.Collection); err != nil {
		return nil, err
	}
	var members []*inspect.Member
	var names []string
	for _, m := range c.Members {
		if inspect.GarageContainer(m.Pod) != nil {
			if names = append(names, m.Name); name == "" || name == m.Name || name == m.Pod.Name {
				members = append(members, m)
			}
		}
	}
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no Garage Pod, so no configuration is mounted", c.Object())
	case len(members) == 0:
		return nil, fmt.Errorf("%s has no node %q with a Pod; it has %s", c.Object(), name, render.Names(names))
	}
	return members, nil
}

// RenderedQueries name the store of a member's rendered file.
func RenderedQueries(m *inspect.Member) (queries []inspect.Query) {
	volume, _ := locate(m.Pod, inspect.RenderedConfigPath)
	for _, p := range projections(volume) {
		queries = append(queries, p.Query(m.Cluster))
	}
	return queries
}

func mounted(m *inspect.Member, path string) (*diff.Config, string, error) {
	file := File(m.Cluster, m.Pod, path)
	if file.Err != nil {
		return nil, "", file.Err
	}
	config, err := diff.Parse(file.Value)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", file.Source, err)
	}
	return config, file.Source, nil
}

// Show returns the first member's rendered file, and says where that is not the whole truth.
func Show(members []*inspect.Member) (*Rendered, error) {
	m := members[0]
	config, source, err := mounted(m, inspect.RenderedConfigPath)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration of %s: %w", m.Name, err)
	}
	r := &Rendered{Header: render.Kind("Config"), Node: m.Name, Source: source}
	if r.TOML, err = config.Masked(); err != nil {
		return nil, err
	}
	if !RunsOnRendered(m.Cluster, m.Pod) {
		r.Notes = append(r.Notes, fmt.Sprintf("%s does not run on this file, because it overrides %s.", m.Name, inspect.EnvConfigFile))
	}
	if why := stale(m.Cluster); why != "" {
		r.Notes = append(r.Notes, "This is only an approximation of what the operator renders next, because "+why+".")
	}
	var others []string
	for _, other := range members {
		if !slices.Equal(RenderedQueries(other), RenderedQueries(m)) {
			others = append(others, other.Name)
		}
	}
	if len(others) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("This is the file of %s. Another is mounted in %s; choose with --node.", m.Name, render.Names(others)))
	}
	return r, nil
}

// stale says why the mounted file may not be what the operator renders next, or is empty.
func stale(c *inspect.Cluster) string {
	switch {
	case len(c.Overrides()) > 0:
		return "operator v0.7 renders nothing while reserved variables are overridden"
	case c.Status.ObservedGeneration < c.Generation || c.Status.StorageRollout != nil:
		return "the operator has not finished with the latest spec"
	}
	return ""
}
