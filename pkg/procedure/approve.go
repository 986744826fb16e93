package procedure

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

type verdict int

const (
	proceed verdict = iota
	// lookAgain follows a prompt: the state may have changed while the user thought.
	lookAgain
	stop
)

// approve makes sure that the user may, has seen and wants what a move leads to.
func (r *Runner) approve(ctx context.Context, move Move) (verdict, error) {
	plan := move.Plan
	if plan == nil && move.State == StateAct {
		plan = &Plan{}
		for _, w := range move.Writes {
			plan.Step("%s", w)
		}
	}
	plan = r.withBackup(plan)
	refuse := func(summary string, obstacles ...inspect.Obstacle) (verdict, error) {
		r.finish(Refuse(summary, obstacles...))
		return stop, nil
	}
	if plan != nil && len(plan.Unchecked) > 0 && !r.WithoutLiveChecks {
		var obstacles []inspect.Obstacle
		for _, unchecked := range plan.Unchecked {
			obstacles = append(obstacles, inspect.Obstacle{Message: unchecked})
		}
		obstacles[len(obstacles)-1].Remedy = "fix that, or go ahead unchecked with --without-live-checks"
		return refuse("a step that cannot be undone depends on checks against live Garage that could not be made", obstacles...)
	}
	if plan != nil && !r.approved {
		if err := r.preflight(ctx, move); err != nil {
			return lookAgain, err
		}
		r.outcome.Plan = plan
	}
	if r.DryRun != DryRunNone {
		r.outcome.Status, r.outcome.Summary, r.outcome.Result = Planned, move.Summary, move.Result
		r.outcome.Context, r.outcome.Namespace = r.Console.Context, r.needs.Namespace
		return stop, nil
	}
	if plan == nil {
		return proceed, nil
	}
	confirm := plan.Confirm
	if confirm != nil && slices.Contains(r.typed, confirm.Name) {
		confirm = nil
	}
	if r.approved && confirm == nil {
		return proceed, nil
	}
	r.Console.showPlan(plan, r.needs.Namespace)
	prompted := false
	switch {
	case confirm != nil && r.Confirm == confirm.Name, confirm == nil && (r.Yes || r.Confirm != ""):
	case confirm != nil && (r.Confirm != "" || !r.Console.Interactive):
		return refuse("not confirmed", inspect.Obstaclef("run it again with "+render.Command("--confirm="+confirm.Name), "this %s, so --yes is not enough", confirm.Why))
	case !r.Console.Interactive:
		return refuse("not confirmed", inspect.Obstacle{Message: "there is no terminal to ask on", Remedy: "run it again with --yes"})
	case !r.Console.ask(ctx, confirm):
		return refuse("declined")
	default:
		prompted = true
	}
	if r.approved = true; confirm != nil {
		r.typed = append(r.typed, confirm.Name)
	}
	if prompted {
		return lookAgain, nil
	}
	return proceed, nil
}

// preflight spares the user a question whose answer could not matter.
func (r *Runner) preflight(ctx context.Context, move Move) error {
	if r.DryRun == DryRunClient {
		return nil
	}
	tried := make(chan error, 1)
	if r.Yes && r.DryRun == DryRunNone {
		tried <- nil // nobody is asked, and every write is tried before it is made
	} else {
		go func() { tried <- r.try(ctx, move.Writes) }()
	}
	return cmp.Or(checkRights(ctx, r.Server.Client, r.needs), <-tried)
}
