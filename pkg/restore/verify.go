package restore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Difference is one thing that is not as the file has it, or of which that cannot be told.
type Difference struct {
	// ID is stable: scripts match on it.
	ID        string `json:"id"`
	Namespace string `json:"namespace"`
	Object    string `json:"object"`
	Message   string `json:"message"`
}

// The IDs of differences.
const (
	diffLost        = "resource-lost"
	diffNodeID      = "node-id"
	diffClaims      = "node-claims"
	diffUnconfirmed = "node-unconfirmed"
	diffRPC         = "rpc-secret"
	diffBucketID    = "bucket-id"
	diffKeyID       = "key-id"
	diffUnready     = "not-ready"
	diffLayout      = "layout-unsettled"
)

func (d Difference) String() string { return d.Object + " in " + d.Namespace + ": " + d.Message }

// Verification is the result of verify.
type Verification struct {
	render.Header
	TakenAt time.Time `json:"takenAt"`
	Holds   bool      `json:"holds"`
	// Same counts what was compared and found equal.
	Same struct {
		RPCSecrets int `json:"rpcSecrets"`
		Nodes      int `json:"nodes"`
		Buckets    int `json:"buckets"`
		Keys       int `json:"keys"`
	} `json:"same"`
	Differences []Difference `json:"differences"`
	// Unknown is what could not be compared. It does not count as the same.
	Unknown []Difference `json:"unknown"`
}

// comparison is one run of Compare.
type comparison struct {
	*Baseline
	Verification
	now *inspect.Snapshot
	// later is the file behind now, or nil.
	later *backup.File
	// restoring skips what a restore does not promise, and rebuilt says which stores start empty.
	restoring bool
	rebuilt   func(*inspect.Cluster) bool
	// settled are the stores whose layout an earlier look found settled.
	settled map[api.Ref]bool
}

// Compare judges a state from Read. If it came from a file, that is later.
func (b *Baseline) Compare(now *inspect.Snapshot, later *backup.File) *Verification {
	return (&comparison{Baseline: b, now: now, later: later, rebuilt: func(*inspect.Cluster) bool { return false }}).run()
}

func (v *comparison) run() *Verification {
	v.Header, v.TakenAt, v.Differences, v.Unknown = render.Kind("Verification"), v.file.Taken.UTC(), []Difference{}, []Difference{}
	for _, kind := range []*inspect.Collection{inspect.Nodes.Collection, v.kinds.of(inspect.Buckets.Resource).Collection, v.kinds.of(inspect.Keys.Resource).Collection} {
		if err := v.saved.Unread(kind); err != nil {
			v.unknown(diffLost, v.clusters[0].Namespace, kind.Plural, "%v", err)
		}
	}
	for _, was := range v.clusters {
		if is := v.now.Cluster(api.RefTo(was)); v.exists(inspect.Clusters.Resource, api.RefTo(was), is != nil, is != nil && api.Deleting(is), nil) {
			v.compareRPC(was, is)
			v.compareMembers(was, is)
			v.checkLayout(is)
		}
	}
	for _, r := range v.others {
		for _, was := range v.objects(r) {
			is, err := v.kinds.of(r).Fetch(v.now, was.Namespace, was.Name)
			if !v.skips(was) && v.exists(r, api.RefTo(was), is != nil, is != nil && api.Deleting(is), err) {
				v.compareDependant(r, was, is)
			}
		}
	}
	v.Holds = len(v.Differences)+len(v.Unknown) == 0
	return &v.Verification
}

func (v *comparison) differs(id, namespace, object, format string, args ...any) {
	v.Differences = append(v.Differences, Difference{id, namespace, object, fmt.Sprintf(format, args...)})
}

func (v *comparison) unknown(id, namespace, object, format string, args ...any) {
	v.Unknown = append(v.Unknown, Difference{id, namespace, object, fmt.Sprintf(format, args...)})
}

// exists reports whether an object can be compared, and records why not.
func (v *comparison) exists(r kube.Resource, ref api.Ref, found, deleting bool, err error) bool {
	switch {
	case err != nil:
		v.unknown(diffLost, ref.Namespace, r.Object(ref.Name), "%v", err)
	case !found:
		v.differs(diffLost, ref.Namespace, r.Object(ref.Name), "it is gone")
	case deleting:
		v.differs(diffLost, ref.Namespace, r.Object(ref.Name), "it is being deleted")
	}
	return err == nil && found && !deleting
}

func (v *comparison) compareRPC(was, is *inspect.Cluster) {
	before, beforeErr := v.file.Fingerprint(was)
	after, afterErr := v.later.Fingerprint(is)
	switch {
	case before == "" && (beforeErr == nil || len(was.Members) == 0): // a handle, or a cluster that never started
	case beforeErr != nil || afterErr != nil:
		v.unknown(diffRPC, is.Namespace, is.Object(), "its RPC secret: %v", cmp.Or(beforeErr, afterErr))
	case before != after:
		v.differs(diffRPC, is.Namespace, is.Object(), "the fingerprint of its RPC secret was %s and is %s", api.ShortID(before), cmp.Or(api.ShortID(after), "unset"))
	default:
		v.Same.RPCSecrets++
	}
}

func (v *comparison) checkLayout(is *inspect.Cluster) {
	switch history := is.History(); {
	case is.Spec.Storage == nil || len(is.Members) == 0 || v.settled[api.RefTo(is)]:
	case history == nil:
		v.unknown(diffLayout, is.Namespace, is.Object(), "it reports no layout history")
	case !history.Settled():
		v.differs(diffLayout, is.Namespace, is.Object(), "data is still moving to layout version %d", history.CurrentVersion)
	}
}

// compareDependant compares a bucket or a key. Of other kinds it is enough that they exist.
func (v *comparison) compareDependant(r kube.Resource, was, is *whole) {
	diff, same := diffKeyID, &v.Same.Keys
	if r.Kind == api.KindBucket {
		diff, same = diffBucketID, &v.Same.Buckets
	} else if r.Kind != api.KindKey {
		return
	}
	// An empty store gives buckets new IDs.
	renewed := r.Kind == api.KindBucket && v.rebuilt(v.saved.Cluster(was.Spec.ClusterRef.In(was.Namespace)))
	object, says := r.Object(is.Name), ""
	if message := is.Status.Conditions.Get(api.Ready).Message; message != "" {
		says = ": " + message
	}
	switch phase := is.Status.Phase; {
	case was.id() == "":
	case is.id() != "" && is.id() != was.id() && !renewed:
		v.differs(diff, is.Namespace, object, "its ID was %s and is %s", was.id(), is.id())
	case is.id() == "" || phase == "":
		v.differs(diffUnready, is.Namespace, object, "the operator has yet to find it in Garage%s", says)
	// The ID stays in the status of an object that Garage has lost.
	case was.Status.Phase == api.PhaseReady && (phase == api.PhaseFailed || phase == api.PhasePending):
		v.differs(diffUnready, is.Namespace, object, "it was %s and is %s%s", was.Status.Phase, phase, says)
	case !renewed:
		*same++
	}
}

// Err is the exit code as an error, or nil for zero.
func (v *Verification) Err() error {
	switch {
	case len(v.Differences) > 0:
		return exit.Problem
	case len(v.Unknown) > 0:
		return exit.CannotRun
	}
	return nil
}

// Gist is one line on what does not hold yet.
func (v *Verification) Gist() string {
	open := slices.Concat(v.Differences, v.Unknown)
	if len(open) > 1 {
		return fmt.Sprintf("%s (and %d more)", open[0], len(open)-1)
	}
	return open[0].String()
}

// Text writes the verification for a person.
func (v *Verification) Text(p *render.Printer) {
	since := "since " + v.TakenAt.Format(time.RFC3339)
	switch {
	case v.Holds:
		p.Item(render.Good("Verified:"), "nothing was lost "+since+", and the layout is settled")
	case len(v.Differences) > 0:
		p.Item(render.Bad("Not verified:"), render.Count(len(v.Differences), "difference")+" "+since)
	default:
		p.Item(render.Warn("Not verified:"), "some things could not be compared")
	}
	p.Line("Unchanged: %s", strings.Join([]string{render.Count(v.Same.Nodes, "node ID"), render.Count(v.Same.RPCSecrets, "RPC secret"),
		render.Count(v.Same.Buckets, "bucket ID"), render.Count(v.Same.Keys, "key ID")}, ", "))
	for _, d := range v.Differences {
		p.Item(render.Bad("✗"), d.String())
	}
	for _, d := range v.Unknown {
		p.Item(render.Warn("?"), d.String())
	}
}
