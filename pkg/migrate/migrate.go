// Package migrate holds the procedures that take a cluster through the operator's migrations.
package migrate

import (
	"errors"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// began is a part of every memo.
type began struct {
	Since time.Time `json:"since"`
}

func begin(c *inspect.Cluster) began { return began{c.Snapshot.Now.UTC().Truncate(time.Second)} }

func (b began) since() time.Time { return b.Since }

// resume decides on a cluster and on its memo, which is nil before the migration has begun. Waits count from then.
func resume[T interface{ since() time.Time }](s *inspect.Snapshot, namespace, name string, memo procedure.Memo[T], decide func(*inspect.Cluster, *T) procedure.Move) procedure.Move {
	c, err := procedure.Select(s, namespace, name)
	if err != nil {
		return procedure.Invalid(err)
	}
	record, err := memo.Read(c)
	if err != nil {
		return procedure.Invalid(err)
	}
	move := decide(c, record)
	if record != nil {
		move.Since = (*record).since()
	}
	return move
}

// paced has a wait ask Garage again, which cannot be watched.
func paced(move procedure.Move) procedure.Move {
	move.Recheck = 5 * time.Second
	return move
}

// A trial asks admission, once, whether it would take a write.
type trial struct {
	tried bool
	// refusal is also set by --dry-run=client, which asks nothing.
	refusal error
}

func (t *trial) try(write procedure.Write) procedure.Move {
	return procedure.Try(write, func(refusal error) { t.tried, t.refusal = true, refusal })
}

func (t *trial) refused() bool {
	return t.refusal != nil && !errors.Is(t.refusal, procedure.ErrNotTried)
}

// selecting is a Needs.Live that asks the Garage of the selected cluster.
func selecting(namespace, name string) func(*inspect.Snapshot) *inspect.Cluster {
	return func(s *inspect.Snapshot) *inspect.Cluster {
		c, _ := s.Select(namespace, name) // Next reports a name that selects nothing
		return c
	}
}

// onlyOne returns the name given, or else that of the only cluster that suits.
func onlyOne(s *inspect.Snapshot, name string, suits func(*inspect.Cluster) bool) string {
	if suited := slices.DeleteFunc(slices.Clone(s.Clusters()), func(c *inspect.Cluster) bool { return !suits(c) }); name == "" && len(suited) == 1 {
		return suited[0].Name
	}
	return name
}

func patchCluster(c *inspect.Cluster, what string, fields procedure.Fields) procedure.Write {
	return procedure.Patch(inspect.Clusters.Resource, c, what, fields)
}
