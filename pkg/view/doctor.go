package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Doctor is the result of the doctor command.
type Doctor struct {
	render.Header
	Time     time.Time       `json:"time"`
	Clusters []Examined      `json:"clusters"`
	Findings []check.Finding `json:"findings"`
	Skipped  []check.Skip    `json:"skipped"`
}

// Examined counts what the checks made of one cluster, or of the objects that refer to it.
type Examined struct {
	Cluster string `json:"cluster"`
	// Absent is set when the cluster itself is elsewhere or nowhere, and only what refers to it was checked.
	Absent   bool `json:"absent,omitempty"`
	Errors   int  `json:"errors"`
	Warnings int  `json:"warnings"`
	Passed   int  `json:"checksPassed"`
	Skipped  int  `json:"checksSkipped"`
	// Live is set when Garage itself answered.
	Live bool `json:"live"`
}

// NewDoctor examines the clusters.
func NewDoctor(survey *inspect.Survey, clusters []*inspect.Cluster) *Doctor {
	result := &Doctor{Header: render.Kind("Doctor"), Time: survey.Now.UTC().Truncate(time.Second),
		Clusters: []Examined{}, Findings: []check.Finding{}, Skipped: []check.Skip{}}
	examine := check.Examiner(survey)
	for _, c := range clusters {
		e := examine(c)
		row := Examined{Cluster: api.RefTo(c).String(), Absent: c.StandIn(), Passed: e.Passed, Skipped: len(e.Skipped), Live: c.Live() != nil}
		for _, f := range e.Findings {
			switch f.Severity {
			case check.Error:
				row.Errors++
			case check.Warning:
				row.Warnings++
			}
		}
		result.Clusters, result.Findings, result.Skipped = append(result.Clusters, row), append(result.Findings, e.Findings...), append(result.Skipped, e.Skipped...)
	}
	check.Sort(result.Findings)
	return result
}

// Fails reports whether there is an error, or when strict a warning.
func (r *Doctor) Fails(strict bool) bool {
	return slices.ContainsFunc(r.Clusters, func(e Examined) bool { return e.Errors > 0 || (strict && e.Warnings > 0) })
}

func (e Examined) title() string {
	if e.Cluster == (api.Ref{}).String() {
		return "the manifests"
	}
	if e.Absent {
		return "what refers to " + e.Cluster
	}
	return e.Cluster
}

func (e Examined) verdict() render.Styled {
	switch problems := render.Count(e.Errors, "error") + ", " + render.Count(e.Warnings, "warning"); {
	case e.Errors > 0:
		return render.Bad(problems)
	case e.Warnings > 0:
		return render.Warn(problems)
	case e.Skipped > 0:
		return render.Warn("nothing found, but not all was checked")
	}
	return render.Good("nothing found")
}

// Text gives the counts, the findings, and last what could not be checked.
func (r *Doctor) Text(p *render.Printer) {
	several := len(r.Clusters) > 1
	switch {
	case len(r.Clusters) == 0:
		p.Line("No GarageCluster was found.")
	case several:
		table := p.Table("CLUSTER", "RESULT", "PASSED", "NOT CHECKED")
		for _, e := range r.Clusters {
			table.Row(e.title(), e.verdict(), e.Passed, e.Skipped)
		}
		table.Flush()
	default:
		e := r.Clusters[0]
		p.Line("%s   %s", render.Bold(e.title()), e.verdict())
		p.Facts(render.Count(e.Passed, "check")+" passed", fmt.Sprintf("%d could not run", e.Skipped))
	}
	Findings(p, r.Findings, several)
	r.skippedText(p)
}

func (r *Doctor) skippedText(p *render.Printer) {
	var reasons []string
	ids, clusters := map[string][]string{}, map[string][]string{}
	for _, skip := range r.Skipped {
		if ids[skip.Reason] == nil {
			reasons = append(reasons, skip.Reason)
		}
		if !slices.Contains(ids[skip.Reason], skip.ID) {
			ids[skip.Reason] = append(ids[skip.Reason], skip.ID)
		}
		clusters[skip.Reason] = append(clusters[skip.Reason], skip.Cluster)
	}
	for i, reason := range reasons {
		if i == 0 {
			p.Blank()
		}
		where := ""
		if affected := slices.Compact(clusters[reason]); len(affected) < len(r.Clusters) {
			where = " in " + render.Names(affected)
		}
		p.Item(render.Warn("?"), fmt.Sprintf("not checked%s: %s. [%s]", where, reason, strings.Join(ids[reason], ", ")))
	}
}
