// Package restore proves that what a backup holds is unchanged, and decides how to bring it back.
package restore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const emptyStoreRemedy = "if the data is lost for good, --empty-store brings back the rest"

// restoring is on each cluster that a restore has created, until it is verified.
const restoring = procedure.Memo[progress]("restore")

type progress struct {
	Backup time.Time `json:"backup"`
	Empty  bool      `json:"empty,omitempty"`
	// Moved is set when this Kubernetes cluster knew none of the store's volumes.
	Moved   bool `json:"moved,omitempty"`
	Started bool `json:"started,omitempty"`
}

// Restore brings back what a backup holds. It only ever creates, and adopts what is ownerless.
type Restore struct {
	*Baseline
	// Empty starts new stores, where the volumes have not survived.
	Empty bool

	items   []*item
	planned map[objectID]*item
	notes   []string
	// impossible is what the file alone rules out.
	impossible inspect.Obstacles
	// settled are the stores whose Garage has said so. A status cannot, for one with a single node.
	settled map[api.Ref]bool
}

// New works out the objects to create, with no server.
func New(b *Baseline, empty bool) (*Restore, error) {
	if b.file.Kind != archive.Backup {
		return nil, errors.New("it is not a backup; only kubectl garage backup saves all that a restore needs")
	}
	r := &Restore{Baseline: b, Empty: empty, planned: map[objectID]*item{}, settled: map[api.Ref]bool{}}
	for _, c := range b.clusters {
		if err := c.Malformed(); err != nil {
			return nil, err
		}
	}
	r.build()
	r.checkFile()
	return r, nil
}

func (r *Restore) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

func (r *Restore) cannot(remedy, format string, args ...any) {
	if obstacle := inspect.Obstaclef(remedy, format, args...); !slices.Contains(r.impossible, obstacle) {
		r.impossible = append(r.impossible, obstacle)
	}
}

// Needs implements procedure.Procedure. With no Baseline it lists every right.
func (r *Restore) Needs() procedure.Needs {
	b := r.Baseline
	if b == nil {
		b = &Baseline{kinds: wholeKinds{}, others: backup.Kinds()[2:]}
	}
	garage := append([]kube.Resource{inspect.Clusters.Resource, inspect.Nodes.Resource}, b.others...)
	needs := procedure.Needs{
		Reads:    slices.Concat(inspect.Workloads(), []*inspect.Collection{inspect.Volumes.Collection}, b.kinds.collections(b.others...), b.kinds.collections(kube.Namespaces)),
		Optional: []*inspect.Collection{inspect.Hosts.Collection},
		Follow:   r.follow,
		Live:     r.unsettled,
	}
	if len(b.namespaces) == 1 {
		needs.Namespace = b.namespaces[0]
	}
	for _, resource := range slices.Concat(garage, supporting()) {
		needs.Rights = append(needs.Rights, procedure.May(resource, "create")...)
	}
	for _, resource := range []kube.Resource{inspect.Clusters.Resource, kube.Namespaces, inspect.Secrets.Resource, inspect.Volumes.Resource} {
		needs.Rights = append(needs.Rights, procedure.May(resource, "patch")...)
	}
	needs.Rights = slices.Concat(needs.Rights, procedure.May(inspect.Secrets.Resource, "get", "list"), procedure.May(inspect.ConfigMaps.Resource, "list"))
	return needs
}

// follow reads Secrets and ConfigMaps only where the backup has some.
func (r *Restore) follow(s *inspect.Snapshot) []inspect.Query {
	var queries []inspect.Query
	for _, it := range r.items {
		if it.resource == inspect.Secrets.Resource || it.resource == inspect.ConfigMaps.Resource {
			q := r.kinds.of(it.resource).List(it.Namespace)
			if len(r.namespaces) > backup.FewNamespaces {
				q.Namespace = ""
			}
			if !slices.Contains(queries, q) {
				queries = append(queries, q)
			}
		}
	}
	for _, c := range r.present(s) {
		queries = append(queries, backup.FingerprintQueries(c)...)
	}
	return queries
}

func (r *Restore) unsettled(s *inspect.Snapshot) *inspect.Cluster {
	for _, c := range r.present(s) {
		if c.Spec.Storage != nil && c.Status.LayoutHistory != nil && !c.Status.LayoutHistory.Settled() && !r.settled[api.RefTo(c)] {
			return c
		}
	}
	return nil
}

// Next implements procedure.Procedure.
func (r *Restore) Next(s *inspect.Snapshot) procedure.Move {
	obstacles, err := r.obstacles(s)
	if err != nil {
		return procedure.Invalid(err)
	}
	if len(obstacles) > 0 {
		return procedure.Refuse("the backup cannot be restored here as things are", obstacles...)
	}
	writes := r.writes(s)
	plan := r.planFor(s, writes)
	for _, step := range append(slices.Clone(writes[:stageDependants]), r.starts(s)) {
		if len(step) > 0 {
			return procedure.Act(plan, step...)
		}
	}
	verification := r.verify(s)
	if wrong := having(verification, diffNodeID, diffClaims, diffRPC, diffBucketID, diffKeyID); len(wrong) > 0 {
		return procedure.Fail("what came back is not what was backed up", wrongIdentity(wrong)...)
	}
	// Buckets and keys are not let near a store before it has shown that it is the right one.
	for _, c := range r.present(s) {
		if ours(c) == nil || len(writes[stageDependants]) == 0 {
			continue
		}
		if unconfirmed := having(verification, diffUnconfirmed); len(unconfirmed) > 0 {
			return waitFor(s, c, unconfirmed[0].String()).With(plan)
		}
		if c.Status.Phase != api.PhaseRunning && c.Spec.Storage != nil {
			return waitFor(s, c, fmt.Sprintf("%s in %s is %s: %s", c.Object(), c.Namespace, cmp.Or(c.Status.Phase, "new"),
				cmp.Or(inspect.OperatorSays(c.Status.Conditions.Get(api.Ready)), "the operator has yet to start it"))).With(plan)
		}
	}
	if len(writes[stageDependants]) > 0 {
		return procedure.Act(plan, writes[stageDependants]...)
	}
	if !verification.Holds {
		return waitFor(s, r.present(s)[0], verification.Gist())
	}
	return r.done(s, verification)
}

func (r *Restore) done(s *inspect.Snapshot, verification *Verification) procedure.Move {
	var forget []procedure.Write
	for _, c := range r.present(s) {
		forget = append(forget, restoring.Forget(c)...)
	}
	summary := "restored"
	switch {
	case len(forget) == 0:
		summary = "everything in the backup is there"
	case r.Empty:
		summary = "restored into an empty store"
	}
	if r.Empty {
		return procedure.Done("%s: the nodes and buckets are new and hold none of the old objects; %s unchanged",
			summary, render.Count(verification.Same.Keys, "key ID")).Then(forget...)
	}
	return procedure.Done("%s", summary).Showing(verification).Then(forget...)
}

func (r *Restore) verify(s *inspect.Snapshot) *Verification {
	for _, c := range r.present(s) {
		if c.Live() != nil && c.History().Settled() {
			r.settled[api.RefTo(c)] = true
		}
	}
	return (&comparison{Baseline: r.Baseline, now: s, restoring: true, rebuilt: r.rebuilds, settled: r.settled}).run()
}

func having(v *Verification, ids ...string) []Difference {
	return slices.DeleteFunc(slices.Clone(v.Differences), func(d Difference) bool { return !slices.Contains(ids, d.ID) })
}

func wrongIdentity(differences []Difference) []inspect.Obstacle {
	var obstacles []inspect.Obstacle
	for _, d := range differences {
		obstacle := inspect.Obstacle{Message: d.String()}
		if d.ID == diffNodeID {
			obstacle.Message += ", so its metadata volume is empty or another node's"
			obstacle.Remedy = "put the right disk behind its claim, delete its Pod, and run this again"
		}
		obstacles = append(obstacles, obstacle)
	}
	return obstacles
}

func waitFor(s *inspect.Snapshot, c *inspect.Cluster, what string) procedure.Move {
	if operator := s.Operator(); operator.State == inspect.Down {
		what = "the operator is down: " + operator.Why
	}
	move := procedure.Wait("%s", what)
	if ours(c) != nil {
		move.Since = c.CreationTimestamp.Time
	}
	move.Recheck, move.CarriesOn = 15*time.Second, "The operator carries on with what was created so far; buckets and keys come last."
	return move
}

// ours is the progress of the restore that created a cluster, or nil.
func ours(c *inspect.Cluster) *progress {
	if c == nil {
		return nil
	}
	p, _ := restoring.Read(c) // obstacles has reported a damaged one
	return p
}
