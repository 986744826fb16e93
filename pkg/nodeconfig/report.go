package nodeconfig

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Report is the result of diff config.
type Report struct {
	render.Header
	Verdict diff.Verdict `json:"verdict"`
	Cluster *api.Ref     `json:"cluster,omitempty"`
	// Comparisons has one entry for each group of nodes with the same outcome.
	Comparisons []Comparison `json:"comparisons"`
}

// Comparison is one legacy file against one rendered file.
type Comparison struct {
	Nodes    []string `json:"nodes,omitempty"`
	Legacy   string   `json:"legacy"`
	Rendered string   `json:"rendered"`
	// Approximation says why the rendered side is not the operator's last word, or is empty.
	Approximation string `json:"approximation,omitempty"`
	diff.Result
}

// Err is the exit code as an error, or nil for zero.
func (r *Report) Err() error {
	return map[diff.Verdict]error{diff.Different: exit.Problem, diff.Undecided: exit.CannotRun}[r.Verdict]
}

// Patch is the one merge patch that suits every node. It is nil when there is nothing to carry over.
func (r *Report) Patch() (map[string]any, error) {
	patch := r.Comparisons[0].Patch
	if slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return !reflect.DeepEqual(c.Patch, patch) }) {
		return nil, errors.New("the nodes need different patches, and one spec serves them all")
	}
	return patch, nil
}

// LeftOut says, for each setting that differs or may and is not in the patch, why.
func (r *Report) LeftOut() (reasons []string) {
	for _, c := range r.Comparisons {
		for _, d := range slices.Concat(c.Differences, c.NotComparable) {
			if reason := d.Key + " is not in the patch: " + d.Note; !d.Patched && !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

// patchCommand applies a patch to a cluster, or to the one that the reader fills in.
func patchCommand(cluster *api.Ref, patch map[string]any) string {
	text, _ := json.Marshal(patch) // it holds only strings, numbers and booleans
	if cluster == nil {
		return render.Command("kubectl", "patch", inspect.Clusters.Object("NAME"), "--type=merge", "-p", string(text))
	}
	return render.Kubectl(cluster.Namespace, "patch", inspect.Clusters.Object(cluster.Name), "--type=merge", "-p", string(text))
}

var riskHeadings = map[diff.Risk]string{diff.Identity: "Identity and data", diff.Reachability: "Reachability", diff.Behaviour: "Behaviour", diff.Tuning: "Tuning"}

// Text implements render.Result.
func (r *Report) Text(p *render.Printer) {
	for i, c := range r.Comparisons {
		if i > 0 {
			p.Blank()
		}
		switch c.Verdict {
		case diff.Equivalent:
			p.Line("%s both files mean the same to Garage", render.Good("Equivalent:"))
		case diff.Different:
			p.Line("%s %s", render.Bad("Different:"), render.Count(len(c.Differences), "setting"))
		default:
			p.Line("%s nothing differs, but %s not comparable", render.Warn("Undecided:"), render.Count(len(c.NotComparable), "setting"))
		}
		facts := []string{"legacy " + c.Legacy, "rendered " + c.Rendered}
		if len(c.Nodes) > 0 {
			facts = append(facts, render.Names(c.Nodes))
		}
		p.Facts(facts...)
		for _, risk := range diff.Risks {
			printDifferences(p, riskHeadings[risk], slices.DeleteFunc(slices.Clone(c.Differences), func(d diff.Difference) bool { return d.Risk != risk }))
		}
		printDifferences(p, "Not comparable", c.NotComparable)
		c.printNotes(p, r.Cluster)
	}
}

func printDifferences(p *render.Printer, heading string, differences []diff.Difference) {
	if len(differences) == 0 {
		return
	}
	p.Blank()
	p.Line("%s", render.Bold(heading))
	table := p.Table("KEY", "LEGACY", "RENDERED", "FIELD")
	for _, d := range differences {
		table.Row(d.Key, d.Legacy, d.Rendered, d.Field)
	}
	table.Flush()
	for _, d := range differences {
		if d.Note != "" {
			p.Item(render.Warn("!"), d.Key+": "+d.Note)
		}
	}
}

func (c Comparison) printNotes(p *render.Printer, cluster *api.Ref) {
	notes := slices.Clone(c.Notes)
	if c.Approximation != "" {
		notes = append(notes, "The rendered side is an approximation (the mounted file with today's spec laid over it), because "+c.Approximation+".")
	}
	if len(c.Ignored) > 0 {
		notes = append(notes, "Garage ignores these legacy keys, so they do not count: "+strings.Join(c.Ignored, ", ")+".")
	}
	if len(notes) > 0 || c.Patch != nil {
		p.Blank()
	}
	for _, note := range notes {
		p.Item(render.Faint("i"), note)
	}
	if c.Patch != nil {
		intro := "To carry the legacy values over"
		if slices.ContainsFunc(c.Differences, func(d diff.Difference) bool { return !d.Patched }) {
			intro += ", apart from those marked !"
		}
		p.Item(render.Faint("i"), intro+":", patchCommand(cluster, c.Patch))
	}
}
