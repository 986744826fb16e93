// Package procedure runs every command that changes a cluster. A procedure only decides: from what
// is live now it returns the next Move. The runner checks rights, shows the plan, asks, writes,
// waits and reports, and is the only code that writes.
package procedure

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Procedure is one runbook.
type Procedure interface {
	Needs() Needs
	// Next is called on every change, and may be called many times for one state. It must not
	// rely on seeing every state, nor on its writes having been made.
	Next(*inspect.Snapshot) Move
}

// Needs is everything that a procedure reads and writes.
type Needs struct {
	// Namespace is where Reads and Writes apply; empty is everywhere.
	Namespace string
	// Reads are listed and watched, and the procedure does not run without them. The operator's
	// own Pods and Lease may be forbidden.
	Reads []*inspect.Collection
	// Optional collections may be forbidden.
	Optional []*inspect.Collection
	// Follow names further reads, such as Secrets, once the lists are in. It is asked again for
	// as long as their answers make it name more.
	Follow func(*inspect.Snapshot) []inspect.Query
	// Live picks the cluster whose Garage is asked. It may return nil.
	Live  func(*inspect.Snapshot) *inspect.Cluster
	Probe inspect.Probe
	// EveryPod asks each of its Pods which peers it reaches.
	EveryPod bool
	// Look makes the reads that no query expresses, each time the rest is read, and keeps the answers itself.
	Look func(context.Context, inspect.Server) error
	// Rights are those beyond Reads. They are all checked before the first write.
	Rights []Right
}

// Right is a verb on a resource.
type Right struct {
	Verb        string
	Resource    kube.Resource
	Subresource string
}

// May lists several verbs on one resource.
func May(resource kube.Resource, verbs ...string) []Right {
	rights := make([]Right, len(verbs))
	for i, verb := range verbs {
		rights[i] = Right{Verb: verb, Resource: resource}
	}
	return rights
}

// State is the kind of a Move.
type State string

// States.
const (
	StateDone    State = "done"
	StateAct     State = "act"
	StateTry     State = "try"
	StateWait    State = "wait"
	StateRefused State = "refused"
	StateFailed  State = "failed"
	StateInvalid State = "invalid"
)

// Move is a procedure's decision. Make one with Done, Act, Try, Wait, Refuse, Fail or Invalid.
type Move struct {
	State State
	// Summary is one line. While waiting, a pipe gets a new line each time it changes.
	Summary string
	// Writes of an Act are all tried as a dry run before the first is made, so none may depend on
	// another. On any other move they tidy up: they are made last, and a conflict decides again.
	Writes []Write
	// Plan is what remains. Give it with every Act, and with every Wait that an Act may follow.
	Plan      *Plan
	Obstacles []inspect.Obstacle
	// Result is shown after the summary, and is the "result" of -o json.
	Result render.Result

	// Delay holds an Act back, and Written is called with the index of each write once it is made.
	// They are for writes that leave no trace, or at most a time in whole seconds.
	Delay   time.Duration
	Written func(index int)
	// Unanswered is called when a write may or may not have been made.
	Unanswered func()

	// Since and Until give a wait its elapsed time and its countdown.
	Since, Until time.Time
	// Recheck reads everything again after this long, for waits on Garage or on named objects,
	// which are not watched.
	Recheck time.Duration
	// CarriesOn says what happens if the user stops waiting now.
	CarriesOn string
	// Withdraw is written when the user stops waiting, by --timeout or Ctrl-C.
	Withdraw []Write

	tried func(refusal error)
	err   error
}

// Plan is what the user agrees to.
type Plan struct {
	Steps []Step `json:"steps"`
	// Notes are consequences that the user should know first.
	Notes []string `json:"notes,omitempty"`
	// Confirm is set when --yes is not enough.
	Confirm *Confirmation `json:"confirm,omitempty"`
	// Unchecked names the checks against live Garage that could not be made.
	// The runner refuses while there are any, unless --without-live-checks is given.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Step is one line of a plan.
type Step struct {
	Text   string `json:"text"`
	OneWay bool   `json:"oneWay,omitempty"`
}

// Confirmation asks the user to type a name.
type Confirmation struct {
	Name string `json:"name"`
	// Why continues "This ".
	Why string `json:"why"`
}

// Step adds a step that can be taken back.
func (p *Plan) Step(format string, args ...any) *Plan {
	return p.add(fmt.Sprintf(format, args...), false)
}

// OneWay adds a step that cannot be undone.
func (p *Plan) OneWay(format string, args ...any) *Plan {
	return p.add(fmt.Sprintf(format, args...), true)
}

// add begins a step with a capital, unless it begins with an object such as pod/a.
func (p *Plan) add(text string, oneWay bool) *Plan {
	if word, _, _ := strings.Cut(text, " "); !strings.Contains(word, "/") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	p.Steps = append(p.Steps, Step{text, oneWay})
	return p
}

// Note adds a consequence.
func (p *Plan) Note(format string, args ...any) *Plan {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
	return p
}

// GitEdit notes the edit to make in Git, if Argo CD, Flux or Helm manages the object.
func (p *Plan) GitEdit(o metav1.Object, edit string) *Plan {
	if tool := inspect.GitOps(o); tool != "" {
		p.Note("%s manages %s and will try to undo this. In its source, %s.", tool, o.GetName(), edit)
	}
	return p
}

// Done ends a procedure well, or says that there is nothing to do.
func Done(format string, args ...any) Move {
	return Move{State: StateDone, Summary: fmt.Sprintf(format, args...)}
}

// Act asks for writes.
func Act(plan *Plan, writes ...Write) Move { return Move{State: StateAct, Plan: plan, Writes: writes} }

// Try sends a write as a server dry run only, and hands over admission's refusal, or nil. With
// --dry-run=client nothing is sent and the refusal is ErrNotTried.
func Try(write Write, tried func(refusal error)) Move {
	return Move{State: StateTry, Writes: []Write{write}, tried: tried}
}

// Answer gives a Try its outcome.
func (m Move) Answer(refusal error) { m.tried(refusal) }

// Wait says what is awaited.
func Wait(format string, args ...any) Move {
	return Move{State: StateWait, Summary: fmt.Sprintf(format, args...)}
}

// Refuse declines to go on. After a write of this run it counts as a failure.
func Refuse(summary string, obstacles ...inspect.Obstacle) Move {
	return Move{State: StateRefused, Summary: summary, Obstacles: obstacles}
}

// Fail reports an operation that was under way and cannot succeed.
func Fail(summary string, obstacles ...inspect.Obstacle) Move {
	return Move{State: StateFailed, Summary: summary, Obstacles: obstacles}
}

// Invalid reports that the procedure cannot run: no such object, or one that could not be read.
func Invalid(err error) Move { return Move{State: StateInvalid, Summary: err.Error(), err: err} }

// With sets the plan of a Wait that writes may follow.
func (m Move) With(plan *Plan) Move {
	m.Plan = plan
	return m
}

// Showing sets the result.
func (m Move) Showing(result render.Result) Move {
	m.Result = result
	return m
}

// Then adds writes that tidy up after a final move.
func (m Move) Then(writes ...Write) Move {
	m.Writes = append(m.Writes, writes...)
	return m
}

// Following waits on the operator's work, with its elapsed time and countdown.
func Following(work inspect.Work) Move {
	return Move{State: StateWait, Summary: work.Step, Since: work.Since, Until: work.Until}
}

// Select is Snapshot.Select for a procedure, which must not act on objects it could not read in full.
func Select(s *inspect.Snapshot, namespace, name string) (*inspect.Cluster, error) {
	c, err := s.Select(namespace, name)
	if err != nil {
		return nil, err
	}
	return c, c.Malformed()
}
