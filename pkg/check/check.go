// Package check turns a cluster's snapshot into findings and a verdict. It touches nothing.
package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Severity says how much a finding matters.
type Severity string

// Severities.
const (
	// Error is a node or the operator down, data at risk now, or reconciliation blocked until someone acts.
	Error Severity = "error"
	// Warning is a state that someone chose and must come back to, or a risk.
	Warning Severity = "warning"
	// Info is worth knowing and needs nothing.
	Info Severity = "info"
)

func (s Severity) rank() int { return slices.Index([]Severity{Error, Warning, Info}, s) }

// Finding is one thing to know about a cluster.
type Finding struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Cluster is NAMESPACE/NAME, and Object is KIND/NAME.
	Cluster string `json:"cluster"`
	Object  string `json:"object"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// Check is one kind of finding.
type Check struct {
	// ID is stable: scripts match on it.
	ID       string
	Severity Severity
	// Meaning is the check's entry in the manual.
	Meaning string
	Find    func(*Subject)
}

// Subject is the cluster under examination, with what earlier checks found.
type Subject struct {
	*inspect.Cluster
	Findings []Finding
	// Survey and Skipped are only for the checks of doctor.
	Survey  *inspect.Survey
	Skipped []Skip

	check   Check
	written []spec
}

// Report adds a finding of the running check.
func (s *Subject) Report(object, remedy, format string, args ...any) {
	s.Findings = append(s.Findings, Finding{ID: s.check.ID, Severity: s.check.Severity, Cluster: api.RefTo(s).String(),
		Object: object, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}

// Found reports whether an earlier check with one of these IDs found something.
func (s *Subject) Found(ids ...string) bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return slices.Contains(ids, f.ID) })
}

// explained reports whether a cause is already known, so that its echoes can be folded.
func (s *Subject) explained() bool { return HasErrors(s.Findings) }

// HasErrors reports whether any finding is an error.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}

// Run applies checks in order, which puts causes before their effects.
func Run(c *inspect.Cluster, checks []Check) []Finding {
	s := &Subject{Cluster: c}
	for _, s.check = range checks {
		s.check.Find(s)
	}
	Sort(s.Findings)
	return s.Findings
}

// Sort puts the most severe first and keeps the order otherwise.
func Sort(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Severity.rank(), b.Severity.rank()) })
}

// Status returns the checks of how things are now.
func Status() []Check {
	return slices.Concat(upgradeChecks(), memberChecks(), operatorChecks(), workChecks(), remainingChecks(), dataAtRiskChecks())
}
