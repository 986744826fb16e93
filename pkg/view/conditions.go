package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Conditions is the result of the conditions command.
type Conditions struct {
	render.Header
	Time       time.Time   `json:"time"`
	Conditions []Condition `json:"conditions"`

	objects []string
}

// Condition is one condition of one object, judged.
type Condition struct {
	Namespace string          `json:"namespace"`
	Object    string          `json:"object"`
	Type      string          `json:"type"`
	Status    string          `json:"status"`
	Judgement check.Judgement `json:"judgement"`
	Reason    string          `json:"reason"`
	Message   string          `json:"message"`
	// Changed is when the status last flipped. The message may be younger.
	Changed time.Time `json:"changed,omitzero"`
	// Stale says why the condition may no longer hold.
	Stale string `json:"stale,omitempty"`
}

// NewConditions judges the conditions of every object in the snapshot. A non-empty object, as
// KIND/NAME, or conditionType narrows them.
func NewConditions(s *inspect.Snapshot, object, conditionType string) *Conditions {
	result := &Conditions{Header: render.Kind("Conditions"), Time: s.Now.UTC().Truncate(time.Second), Conditions: []Condition{}}
	add := func(kind *inspect.Collection, o metav1.Object, conditions api.Conditions, stale func(api.Condition) string) {
		name := kind.Object(o.GetName())
		result.objects = append(result.objects, name)
		for _, c := range conditions {
			if cmp.Or(object, name) != name || !strings.EqualFold(cmp.Or(conditionType, c.Type), c.Type) {
				continue
			}
			row := Condition{o.GetNamespace(), name, c.Type, string(c.Status), check.Judge(c), c.Reason, check.ConditionMessage(c), c.LastTransitionTime.UTC(), stale(c)}
			if check.Behind(c, o.GetGeneration()) && c.Type != api.LegacySTSMigrated {
				row.Stale = "it was written for an earlier spec"
			}
			result.Conditions = append(result.Conditions, row)
		}
	}
	operatorDown := func(api.Condition) string { return "" }
	if s.Operator().State == inspect.Down {
		operatorDown = func(api.Condition) string { return inspect.FrozenOperatorDown }
	}
	for _, c := range s.Clusters() {
		add(inspect.Clusters.Collection, c, c.Status.Conditions, func(condition api.Condition) string { return check.StaleOnCluster(c, condition) })
	}
	for _, n := range inspect.Nodes.All(s) {
		stale := operatorDown
		if c := s.Cluster(n.Spec.ClusterRef.In(n.Namespace)); c != nil && c.Member(n.Name) != nil {
			stale = func(condition api.Condition) string { return check.StaleOnNode(c.Member(n.Name), condition) }
		}
		add(inspect.Nodes.Collection, n, n.Status.Conditions, stale)
	}
	for _, b := range inspect.Buckets.All(s) {
		add(inspect.Buckets.Collection, b, b.Status.Conditions, operatorDown)
	}
	for _, k := range inspect.Keys.All(s) {
		add(inspect.Keys.Collection, k, k.Status.Conditions, operatorDown)
	}
	return result
}

// Objects names every object that was looked at, as KIND/NAME.
func (r *Conditions) Objects() []string { return r.objects }

// Text shows the message of a good condition only with -o wide.
func (r *Conditions) Text(p *render.Printer) {
	if len(r.Conditions) == 0 {
		p.Line("No such condition is set.")
		return
	}
	several := slices.ContainsFunc(r.Conditions, func(c Condition) bool { return c.Namespace != r.Conditions[0].Namespace })
	table := p.Table(wideUnless(several, "NAMESPACE"), "OBJECT", "TYPE", "STATUS", "IS", "REASON", "AGE", "+MESSAGE")
	var notes []string
	about := map[string][]string{}
	note := func(text, subject string) {
		if about[text] == nil {
			notes = append(notes, text)
		}
		about[text] = append(about[text], subject)
	}
	for _, c := range r.Conditions {
		table.Row(c.Namespace, c.Object, c.Type, c.Status, c.judgement(), c.Reason, render.Age(r.Time, c.Changed), c.Message)
		if c.Stale != "" {
			note("stale, because "+c.Stale, c.Object+" "+c.Type)
		}
		if c.Judgement != check.Good && c.Message != "" && !p.Wide {
			note(c.Message, c.Object+" "+c.Type)
		}
	}
	table.Flush()
	if len(notes) > 0 {
		p.Blank()
	}
	for _, text := range notes {
		p.Item(render.Faint("·"), render.Names(about[text])+": "+text)
	}
}

func (c Condition) judgement() render.Styled {
	switch text := string(c.Judgement); {
	case c.Stale != "":
		return render.Warn(text + ", stale")
	case c.Judgement == check.Good:
		return render.Good(text)
	case c.Judgement == check.Bad:
		return render.Bad(text)
	default:
		return render.Faint(text)
	}
}
