package view

import (
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Catalogue is the result of a bare annotate.
type Catalogue struct {
	render.Header
	Requests []*annotate.Request `json:"requests"`
}

// NewCatalogue lists every request.
func NewCatalogue() *Catalogue { return &Catalogue{render.Kind("Catalogue"), annotate.Catalogue()} }

// Text gives each request lines of its own, because names and effects are both long.
func (r *Catalogue) Text(p *render.Printer) {
	kind := ""
	for _, request := range r.Requests {
		if request.Kind != kind {
			kind = request.Kind
			p.Line("%s", render.Bold("On a "+kind+":"))
		}
		command, danger := request.Command, render.Bad("")
		if request.Generic() && request.Value.Syntax != api.True {
			command += "=" + request.Value.Syntax
		}
		if request.Dangerous {
			danger = render.Bad(" (dangerous)")
		}
		p.Line("  %s%s", render.Bold(request.Name), danger)
		p.Advice("    ", request.Effect)
		p.Line("    → kubectl garage %s", command)
	}
}
