package inspect

import (
	"context"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
)

// weighDeadline leaves time for the other calls when a store has too many buckets to add up.
const weighDeadline = 3 * time.Second

// Weigh is the Probe that finds the size of one copy of a store. It gives nil when Garage does not tell.
func Weigh(size **int64) Probe {
	return func(ctx context.Context, _ *Cluster, garage *admin.Client) error {
		ctx, cancel := context.WithTimeout(ctx, weighDeadline)
		defer cancel()
		*size = nil
		if bytes, err := garage.StoredBytes(ctx); err == nil {
			*size = &bytes
		}
		return nil // the disks still give a bound
	}
}
