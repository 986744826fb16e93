package procedure

import (
	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Status is how a run ended.
type Status string

// Statuses.
const (
	Succeeded  Status = "done"
	Planned    Status = "planned"
	Submitted  Status = "submitted"
	InProgress Status = "in-progress"
	Refused    Status = "refused"
	Failed     Status = "failed"
)

// Outcome is the result of every procedure.
type Outcome struct {
	render.Header
	Status    Status             `json:"status"`
	Summary   string             `json:"summary,omitempty"`
	Context   string             `json:"context,omitempty"`
	Namespace string             `json:"namespace,omitempty"`
	Plan      *Plan              `json:"plan,omitempty"`
	Obstacles []inspect.Obstacle `json:"obstacles,omitempty"`
	// Backup is the file that --backup-to wrote.
	Backup string `json:"backup,omitempty"`
	// Writes are those that this run made.
	Writes    []string      `json:"writes"`
	CarriesOn string        `json:"carriesOn,omitempty"`
	Resume    string        `json:"resume,omitempty"`
	Result    render.Result `json:"result,omitempty"`
}

func newOutcome() Outcome { return Outcome{Header: render.Kind("Outcome"), Writes: []string{}} }

// Err is the exit code as an error, or nil for zero.
func (o *Outcome) Err() error {
	switch o.Status {
	case Failed:
		return exit.Problem
	case Refused:
		return exit.Refused
	case InProgress:
		return exit.InProgress
	}
	return nil
}

// Text writes the outcome for a person.
func (o *Outcome) Text(p *render.Printer) {
	switch o.Status {
	case Succeeded:
		p.Item(render.Good("Done:"), o.Summary)
	case Planned:
		if o.Summary != "" {
			p.Item(render.Bold("Now:"), o.Summary)
		}
		if o.Plan != nil {
			printPlan(p, o.Plan, o.Context, o.Namespace)
		}
	case Submitted:
		p.Item(render.Bold("Submitted:"), o.Summary)
	case InProgress:
		p.Item(render.Warn("Still in progress:"), o.Summary)
	case Refused:
		p.Item(render.Bad("Refused:"), o.Summary)
	case Failed:
		p.Item(render.Bad("Failed:"), o.Summary)
	}
	for _, obstacle := range o.Obstacles {
		p.Item(render.Bad("✗"), obstacle.Message, obstacle.Remedy)
	}
	if o.Result != nil {
		o.Result.Text(p)
	}
	switch o.Status {
	case Planned:
		p.Line("Dry run: nothing was changed.")
	case Refused:
		p.Line("Nothing was changed.")
	case Submitted, InProgress:
		p.Line("%s To continue:", o.CarriesOn)
		p.Line("  %s", o.Resume)
	}
}
