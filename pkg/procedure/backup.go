package procedure

import (
	"context"
	"fmt"
	"slices"
)

// Backup is taken once the user has agreed, and before the first write.
type Backup struct {
	Path string
	// Take saves the clusters of a namespace, or of all when it is empty.
	Take func(ctx context.Context, namespace string) error
}

// withBackup puts the backup at the head of a plan, or offers one where a step cannot be undone.
func (r *Runner) withBackup(plan *Plan) *Plan {
	if plan == nil || r.outcome.Backup != "" {
		return plan
	}
	shown := *plan
	if r.Backup != nil {
		shown.Steps = append([]Step{{Text: "Back up the resources and Secrets to " + r.Backup.Path}}, plan.Steps...)
	} else if slices.ContainsFunc(plan.Steps, func(step Step) bool { return step.OneWay }) {
		shown.Notes = append(slices.Clone(plan.Notes), "No backup is taken; --backup-to FILE saves the resources and Secrets first.")
	}
	return &shown
}

// backUp reports whether it has just taken the backup, after which the state may be another.
func (r *Runner) backUp(ctx context.Context) (taken bool, err error) {
	if r.Backup == nil || r.outcome.Backup != "" {
		return false, nil
	}
	r.Console.clear()
	if err := r.Backup.Take(ctx, r.needs.Namespace); err != nil {
		return false, fmt.Errorf("--backup-to: %w", err)
	}
	r.outcome.Backup = r.Backup.Path
	return true, nil
}
