package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// CheckCommand is the remedy for anything that is wrong with the installation.
const CheckCommand = "kubectl garage upgrade check"

// Question is what upgrade check is asked.
type Question struct {
	Target *Manifests
	// GarageImage is an image that the clusters are to be moved to.
	GarageImage string
	// Namespace is that of manifests that name none; when empty, they match in any.
	Namespace string
}

// Report is the result of upgrade check.
type Report struct {
	render.Header
	State      State  `json:"state"`
	Why        string `json:"why"`
	Target     string `json:"target"`
	Operator   []Pod  `json:"operator"`
	Conversion struct {
		State ConversionState `json:"state"`
		Why   string          `json:"why"`
	} `json:"conversion"`
	CRDs     []CRDState      `json:"crds"`
	Findings []check.Finding `json:"findings"`
	// Steps is what remains, in order.
	Steps    []Step     `json:"steps"`
	Rollback []Rollback `json:"rollback"`

	// partial is set when clusters could not be examined.
	partial bool
}

// CRDState is one installed CRD.
type CRDState struct {
	Name   string   `json:"name"`
	Served []string `json:"served"`
	Stored []string `json:"stored"`
	// Current is nil when there are no manifests to compare with.
	Current *bool `json:"current,omitempty"`
}

// Step is one thing to run. Cluster is NAMESPACE/NAME, or empty for the installation.
type Step struct {
	Cluster string `json:"cluster,omitempty"`
	Command string `json:"command"`
}

// ClusterReads is what Check needs in its snapshot.
func ClusterReads() []*inspect.Collection {
	return []*inspect.Collection{inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Pods.Collection, inspect.Claims.Collection, inspect.StatefulSets.Collection}
}

// Check judges an installation and the clusters in s. With unread set, there is no snapshot.
func Check(in *Installation, s *inspect.Snapshot, unread error, q Question) *Report {
	r := &Report{Header: render.Kind("UpgradeCheck"), Target: q.Target.String(), Operator: append([]Pod{}, in.Pods...),
		CRDs: []CRDState{}, Findings: []check.Finding{}, Steps: []Step{}, Rollback: []Rollback{}}
	r.State, r.Why = in.Classify(q.Target)
	r.Conversion.State, r.Conversion.Why = in.Conversion()
	const applyCRDs = "kubectl garage upgrade crds -f NEW-MANIFESTS"
	switch {
	case r.State == NotStarted, r.State == Mixed && len(in.Releases()) == 1:
		r.Steps = append(r.Steps, Step{Command: "upgrade the operator to " + r.Target}, Step{Command: applyCRDs})
	case r.State == NeedsFix:
		r.Steps = append(r.Steps, Step{Command: applyCRDs})
	}
	if r.State != NeedsFix && r.Conversion.State.inCRD() {
		r.add("conversion-broken", check.Error, nil, applyCRDs, "conversion is broken: %s", r.Conversion.Why)
	}
	if r.Conversion.State == ConversionOff {
		r.add("conversion-off", check.Error, nil, "write no GarageCluster until conversion is back; then compare each with its manifest",
			"a GarageCluster that was stored as v1beta1 and has been written since, even by the operator, has lost its replicas and Pod settings")
	}

	var clusters []*inspect.Cluster
	if unread == nil {
		clusters = s.Clusters()
		unread = cmp.Or(s.Unread(inspect.Nodes.Collection), s.Unread(inspect.Pods.Collection), s.Unread(inspect.Claims.Collection), s.Unread(inspect.StatefulSets.Collection))
	}
	if r.partial = unread != nil; r.partial {
		r.add("clusters-unread", check.Warning, nil, "", "the clusters could not be examined in full, so more may block: %v", unread)
	}
	for _, c := range clusters {
		r.examine(c, in, q)
	}
	r.examineManifests(clusters, q)
	r.examineCRDs(in, q.Target)
	r.judgeRollback(in, clusters, r.partial || in.Unread != nil || q.Namespace != "")
	check.Sort(r.Findings)
	return r
}

func (r *Report) add(id string, severity check.Severity, c *inspect.Cluster, remedy, format string, args ...any) *check.Finding {
	finding := check.Finding{ID: id, Severity: severity, Object: CRDs.Object(clusterCRD), Message: fmt.Sprintf(format, args...), Remedy: remedy}
	if c != nil {
		finding.Cluster, finding.Object = api.RefTo(c).String(), c.Object()
	}
	r.Findings = append(r.Findings, finding)
	return &r.Findings[len(r.Findings)-1]
}

func (r *Report) examineCRDs(in *Installation, target *Manifests) {
	rewrite, old, first := "kubectl garage migrate stored-versions", false, false
	for _, crd := range in.CRDs {
		state := CRDState{Name: crd.Name, Stored: crd.Status.StoredVersions}
		for _, v := range crd.Spec.Versions {
			if v.Served {
				state.Served = append(state.Served, v.Name)
			}
		}
		wanted := target.crd(crd.Name)
		if wanted != nil {
			state.Current = new(crd.sameVersions(wanted))
		}
		if wanted != nil && len(crd.dropped(wanted)) > 0 {
			remedy := rewrite + ", before the upgrade"
			if wanted.version(crd.StorageVersion()) == nil {
				remedy = "skip this release: take one whose CRD still lists " + crd.StorageVersion()
			} else {
				first = true
			}
			r.add("stored-version-dropped", check.Error, nil, remedy, "%s may be stored as %s, which the target's CRD drops; the API server will refuse that CRD",
				crd.Spec.Names.Plural, strings.Join(crd.dropped(wanted), " and ")).Object = CRDs.Object(crd.Name)
		}
		r.CRDs, old = append(r.CRDs, state), old || len(crd.OldStoredVersions()) > 0
	}
	if first {
		r.Steps = slices.Insert(r.Steps, 0, Step{Command: rewrite})
	} else if old {
		r.Steps = append(r.Steps, Step{Command: rewrite})
	}
}

// Err is the exit code as an error, or nil for zero.
func (r *Report) Err() error {
	switch {
	case r.State == NeedsFix || r.State == Mixed || check.HasErrors(r.Findings):
		return exit.Problem
	case r.State == Unknown || r.partial:
		return exit.CannotRun
	}
	return nil
}

// Text implements render.Result.
func (r *Report) Text(p *render.Printer) {
	verdicts := map[State]render.Styled{Done: render.Good("Done:"), NotStarted: render.Bold("Not started:"),
		NeedsFix: render.Bad("Needs a CRD fix:"), Mixed: render.Bad("Mixed:"), Unknown: render.Warn("Unknown:")}
	p.Item(verdicts[r.State], r.Why)
	if !strings.HasSuffix(r.Why, r.Conversion.Why) {
		p.Line("Conversion: %s (%s)", string(r.Conversion.State), r.Conversion.Why)
	}
	if len(r.CRDs) > 0 {
		p.Blank()
		table := p.Table("CRD", "SERVED", "STORED", "AS IN THE MANIFESTS")
		for _, crd := range r.CRDs {
			table.Row(strings.TrimSuffix(crd.Name, "."+api.Group), strings.Join(crd.Served, ", "), strings.Join(crd.Stored, ", "), answer(crd.Current, "yes", "no", ""))
		}
		table.Flush()
	}
	marks := map[check.Severity]render.Styled{check.Error: render.Bad("✗"), check.Warning: render.Warn("!"), check.Info: render.Faint("i")}
	for i, f := range r.Findings {
		if i == 0 {
			p.Blank()
		}
		p.Item(marks[f.Severity], strings.TrimPrefix(f.Cluster+": "+f.Message, ": "), f.Remedy)
	}
	for i, step := range r.Steps {
		if i == 0 {
			p.Blank()
			p.Line("%s", render.Bold("To do, in order:"))
		}
		p.Line("  %d. %s", i+1, step.Command)
	}
	for i, back := range r.Rollback {
		if i == 0 {
			p.Blank()
		}
		p.Item(render.Bold("Rollback to "+back.To+":"), answer(back.Possible, "possible; ", "not possible: ", "unknown: ")+back.Why)
	}
}

func answer(value *bool, yes, no, unknown string) string {
	switch {
	case value == nil:
		return unknown
	case *value:
		return yes
	}
	return no
}
