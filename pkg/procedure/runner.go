package procedure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// DryRun is kubectl's --dry-run.
type DryRun string

// Values of --dry-run.
const (
	DryRunNone   DryRun = "none"
	DryRunClient DryRun = "client"
	DryRunServer DryRun = "server"
)

// ErrNotTried is the outcome of a Try under --dry-run=client.
var ErrNotTried = errors.New("not tried")

// Options are the flags that every procedure takes.
type Options struct {
	DryRun            DryRun
	Yes               bool
	Confirm           string
	Wait              bool
	Timeout           time.Duration
	WithoutLiveChecks bool
}

// Runner carries out one procedure, once.
type Runner struct {
	Options
	Server  inspect.Server
	Console *Console
	// Resume is the command line that continues this run.
	Resume string
	// Backup is nil unless the user asked for one.
	Backup *Backup

	procedure Procedure
	needs     Needs
	outcome   Outcome
	// live is the cluster whose Garage was last asked.
	live *inspect.Cluster
	// waiting is the latest Wait, which says what carries on if the run ends early.
	waiting  Move
	approved bool
	typed    []string
	// unsure is set once a write has got no answer, and so may have been made.
	unsure bool
	// failures counts those since the last progress, and attempted names the latest writes.
	failures  int
	attempted string
	previous  []Write
	touched   touched
}

// How many failures in a row end a run: few before it has begun, about ten minutes' worth after.
const (
	earlyFailures = 3
	lateFailures  = 80
)

// Run returns the outcome, or an error if the procedure could not start.
func (r *Runner) Run(ctx context.Context, p Procedure) (*Outcome, error) {
	r.procedure, r.needs, r.outcome, r.touched = p, p.Needs(), newOutcome(), touched{}
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	defer r.Console.clear()
	for {
		finished, err := r.advance(ctx)
		switch {
		case finished:
			return &r.outcome, nil
		case err == nil:
			r.failures = 0
		case ctx.Err() != nil:
			return r.interrupted(ctx)
		case r.retry(ctx, err):
		case kube.CauseOf(err) == kube.Denied:
			r.finish(Refuse("the API server does not admit the change", inspect.Obstacle{Message: err.Error()}))
			return &r.outcome, nil
		case r.changed():
			r.finish(Fail("had to stop", inspect.Obstacle{Message: err.Error(), Remedy: r.Resume}))
			return &r.outcome, nil
		default:
			return nil, err
		}
	}
}

// advance reads everything afresh and makes one move. Watches only tell it when to look again,
// so no write and no verdict rests on kinds that have drifted apart.
func (r *Runner) advance(ctx context.Context) (finished bool, err error) {
	s, err := r.read(ctx)
	if err != nil {
		return false, err
	}
	move := r.next(s)
	for move.State == StateTry {
		refusal := ErrNotTried
		if r.DryRun != DryRunClient {
			if refusal = r.try(ctx, move.Writes); refusal != nil && kube.CauseOf(refusal) != kube.Denied {
				return false, refusal
			}
		}
		move.Answer(refusal)
		move = r.next(s)
	}
	switch move.State {
	case StateInvalid:
		return false, move.err
	case StateAct, StateWait:
		if verdict, err := r.approve(ctx, move); err != nil || verdict != proceed {
			return verdict == stop, err
		}
		if move.State == StateAct {
			if taken, err := r.backUp(ctx); taken || err != nil {
				return false, err
			}
			return false, r.act(ctx, move)
		}
		return r.wait(ctx, s, move)
	}
	if r.DryRun == DryRunNone {
		if err := r.write(ctx, move); err != nil {
			return false, err
		}
	}
	r.finish(move)
	return true, nil
}

func (r *Runner) read(ctx context.Context) (*inspect.Snapshot, error) {
	s, err := inspect.Read(ctx, r.Server, inspect.ListAll(r.needs.Namespace, slices.Concat(r.needs.Reads, r.needs.Optional)...)...)
	for _, c := range r.needs.Reads {
		if err == nil && !c.Everywhere {
			err = s.Unread(c)
		}
	}
	for asked := 0; err == nil && r.needs.Follow != nil; {
		queries := r.needs.Follow(s)
		if len(queries) <= asked {
			break
		}
		asked, err = len(queries), r.Server.Extend(ctx, s, queries...)
	}
	for _, gap := range s.Gaps() {
		if err == nil && kube.Transient(gap) {
			err = gap
		}
	}
	if err == nil && r.needs.Look != nil {
		err = r.needs.Look(ctx, r.Server)
	}
	if err == nil && r.needs.Live != nil {
		if r.live = r.needs.Live(s); r.live != nil {
			r.Server.AskGarage(ctx, []*inspect.Cluster{r.live}, inspect.LiveOptions{EveryPod: r.needs.EveryPod, Probe: r.needs.Probe})
		}
	}
	return s, cmp.Or(err, ctx.Err())
}

func (r *Runner) act(ctx context.Context, move Move) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(move.Delay):
	}
	return r.write(ctx, move)
}

// write makes a move's writes, if a dry run admits them all.
func (r *Runner) write(ctx context.Context, move Move) error {
	writes := move.Writes
	if len(writes) > 0 && reflect.DeepEqual(writes, r.previous) {
		return fmt.Errorf("%s was accepted but had no effect", writes[0])
	}
	// A write whose answer was lost has been made if the next is another.
	if attempted := fmt.Sprint(writes); attempted != r.attempted && r.unsure {
		r.attempted, r.failures = attempted, 0
	}
	if err := r.try(ctx, writes); err != nil {
		return err
	}
	for i, w := range writes {
		// Ctrl-C must not leave it unknown whether a write was made.
		if err := r.send(context.WithoutCancel(ctx), w); err != nil {
			if r.unsure = r.unsure || kube.Transient(err); kube.Transient(err) && move.Unanswered != nil {
				move.Unanswered()
			}
			return err
		}
		if move.Written != nil {
			move.Written(i)
		}
		r.outcome.Writes = append(r.outcome.Writes, w.String())
		r.touched.note(w)
		r.Console.wrote(w)
	}
	r.previous = writes
	return nil
}

func (r *Runner) wait(ctx context.Context, s *inspect.Snapshot, move Move) (finished bool, err error) {
	r.waiting, r.previous = move, nil
	if !r.Wait {
		r.leave(Submitted)
		return true, nil
	}
	r.Console.progress(move, s.Now)
	read := s.Now
	return false, r.Server.Follow(ctx, s, func() bool {
		if lost := s.Lost(); lost != nil {
			r.Console.progress(Wait("trying again: %v", lost), s.Now)
			return !kube.Transient(lost)
		}
		if move = r.next(s); move.State != StateWait {
			return true
		}
		r.waiting = move
		r.Console.progress(move, s.Now)
		return move.Recheck > 0 && s.Now.Sub(read) >= move.Recheck
	})
}

// retry pauses before the next look, or reports that the error is final.
func (r *Runner) retry(ctx context.Context, err error) bool {
	limit := lateFailures
	switch cause := kube.CauseOf(err); {
	case cause == kube.Conflict || cause == kube.NotFound:
		limit = 12 // someone else wrote first, so decide again
	case !kube.Transient(err):
		return false
	case r.changed() || r.waiting.State != "":
		r.Console.progress(Wait("trying again: %v", err), time.Time{})
	case cause == kube.Unreachable && !r.approved:
		return false
	default:
		limit = earlyFailures
	}
	if r.failures++; r.failures > limit {
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(min(25*time.Millisecond<<min(r.failures, 10), 8*time.Second)):
	}
	return true
}

func (r *Runner) changed() bool { return len(r.outcome.Writes) > 0 || r.unsure }

// interrupted ends a run at --timeout or Ctrl-C, withdrawing what would otherwise fire later.
func (r *Runner) interrupted(ctx context.Context) (*Outcome, error) {
	if !r.changed() && r.waiting.State == "" {
		return nil, fmt.Errorf("stopped before anything was changed: %w", context.Cause(ctx))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	// The last state seen may be older than the last write.
	for attempt := 0; attempt == 0 || (len(r.waiting.Withdraw) > 0 && attempt < 3); attempt++ {
		s, err := r.read(ctx)
		if err != nil {
			break
		}
		move := r.next(s)
		if move.State == StateDone && r.write(ctx, move) == nil {
			r.finish(move)
			return &r.outcome, nil
		}
		if move.State != StateWait {
			break
		}
		if r.waiting = move; len(move.Withdraw) > 0 && r.write(ctx, Move{Writes: move.Withdraw}) == nil {
			r.waiting.CarriesOn, r.waiting.Withdraw = "The request was withdrawn and will not fire later.", nil
		}
	}
	r.leave(InProgress)
	return &r.outcome, nil
}

func (r *Runner) leave(status Status) {
	r.outcome.Status, r.outcome.Resume = status, r.Resume
	r.outcome.Summary, r.outcome.Result = cmp.Or(r.waiting.Summary, "between two steps"), r.waiting.Result
	r.outcome.CarriesOn = cmp.Or(r.waiting.CarriesOn, "The operator carries on with what it was asked so far.")
}

func (r *Runner) finish(move Move) {
	r.outcome.Summary, r.outcome.Obstacles, r.outcome.Result = move.Summary, move.Obstacles, move.Result
	switch {
	case move.State == StateDone:
		r.outcome.Status = Succeeded
	case move.State == StateRefused && !r.changed():
		r.outcome.Status = Refused
	default:
		r.outcome.Status = Failed
	}
}
