package whatif

import (
	"fmt"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Text puts each store's answer first.
func (r *Result) Text(p *render.Printer) {
	if len(r.Stores) == 0 {
		p.Line("%s: no Garage node runs there", render.Good("Safe"))
	}
	for i, store := range r.Stores {
		if i > 0 {
			p.Blank()
		}
		store.text(p)
	}
}

func (s Store) text(p *render.Printer) {
	verdict := map[quorum.Answer]render.Styled{
		quorum.Yes: render.Good("Safe"), quorum.No: render.Bad("Not safe"), quorum.MayLose: render.Bad("Not safe"), quorum.Unknown: render.Warn("Unknown"),
	}[s.Answer]
	p.Line("%s   %s: %s", render.Bold(s.Cluster), verdict, s.Summary)
	if s.Factor > 0 {
		p.Facts(strings.TrimSuffix(fmt.Sprintf("factor %d, %s", s.Factor, s.Mode), ", "), "usable capacity "+s.usable())
	}
	if len(s.Nodes) > 0 {
		p.Blank()
		table := p.Table("NODE", "ZONE", "HOST", "CAPACITY", "STATE")
		for _, n := range s.Nodes {
			capacity, fate := size(n.Capacity), render.Warn(string(n.Fate))
			if n.Gateway {
				capacity = "gateway"
			}
			if n.Fate == StaysUp || n.Fate == Added {
				fate = render.Good(string(n.Fate))
			}
			table.Row(n.Name, n.Zone, n.Host, capacity, fate)
		}
		table.Flush()
	}
	for i, note := range s.Notes {
		if i == 0 {
			p.Blank()
		}
		p.Item(render.Faint("i"), note+".")
	}
}

func (s Store) usable() string {
	if s.UsableAfter == 0 || s.UsableAfter == s.UsableBefore {
		return size(s.UsableBefore)
	}
	return size(s.UsableBefore) + " → " + size(s.UsableAfter)
}

func size(bytes int64) string {
	if bytes == 0 {
		return render.Unknown
	}
	return render.Bytes(bytes)
}
