package view

import (
	"cmp"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Version is the result of the version command.
type Version struct {
	render.Header
	Plugin   string          `json:"plugin"`
	Operator string          `json:"operator,omitempty"`
	Garage   []GarageVersion `json:"garage,omitempty"`
}

// GarageVersion is the releases that one cluster's nodes run.
type GarageVersion struct {
	Cluster  string   `json:"cluster"`
	Versions []string `json:"versions"`
}

// NewVersion has only the plugin's version.
func NewVersion(plugin string) *Version {
	return &Version{Header: render.Kind("Version"), Plugin: plugin}
}

// Add adds the operator's and Garage's.
func (r *Version) Add(s *inspect.Snapshot) {
	r.Operator = cmp.Or(s.Operator().Version, render.Unknown)
	for _, c := range s.Clusters() {
		if c.Shape() != api.ShapeHandle {
			r.Garage = append(r.Garage, GarageVersion{api.RefTo(c).String(), append([]string{}, GarageVersions(c)...)})
		}
	}
}

// Text writes one line for each.
func (r *Version) Text(p *render.Printer) {
	p.Line("Plugin:   %s", r.Plugin)
	if r.Operator != "" {
		p.Line("Operator: %s", r.Operator)
	}
	for _, g := range r.Garage {
		p.Line("Garage:   %s (%s)", cmp.Or(strings.Join(g.Versions, " and "), render.Unknown), g.Cluster)
	}
}
