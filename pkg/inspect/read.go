package inspect

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Source answers queries: a Server or a Saved file.
type Source interface {
	// Extend adds the answers to a snapshot. A query that fails leaves a gap in it; only a source
	// that cannot be used at all, or GarageClusters that cannot be listed, are an error.
	Extend(ctx context.Context, s *Snapshot, queries ...Query) error
}

// Read makes a snapshot of what the queries return.
func Read(ctx context.Context, source Source, queries ...Query) (*Snapshot, error) {
	s := &Snapshot{Live: map[api.Ref]*Live{}}
	return s, source.Extend(ctx, s, queries...)
}

// open adds an empty answer for each query that the snapshot has not asked yet.
func (s *Snapshot) open(queries []Query) []*answer {
	first := len(s.answers)
	for _, q := range queries {
		if !slices.ContainsFunc(s.answers, func(a *answer) bool { return a.Query == q }) {
			s.answers = append(s.answers, &answer{Query: q})
		}
	}
	s.joined, s.operator = nil, nil
	return s.answers[first:]
}

// Server reads from a Kubernetes API server.
type Server struct{ *kube.Client }

// Extend sends all its requests in one wave.
func (server Server) Extend(ctx context.Context, s *Snapshot, queries ...Query) error {
	wave, waveCtx := errgroup.WithContext(ctx)
	wave.SetLimit(32)
	for _, a := range s.open(queries) {
		wave.Go(func() error {
			*a = server.ask(waveCtx, a.Query)
			if cause := kube.CauseOf(a.err); a.Collection == Clusters.Collection || cause == kube.Unauthorized {
				return a.err
			}
			return nil
		})
	}
	err := wave.Wait()
	s.Now = server.Now()
	if kube.CauseOf(err) == kube.NotServed {
		return server.explainMissingCRD(ctx, err)
	}
	if err == nil && len(s.answers) > 0 && !slices.ContainsFunc(s.answers, func(a *answer) bool { return kube.CauseOf(a.err) != kube.Unreachable }) {
		return s.answers[0].err
	}
	if err == nil {
		err = ctx.Err()
	}
	return err
}

func (server Server) ask(ctx context.Context, q Query) answer {
	a := answer{Query: q}
	put := func(raw []byte) error {
		a.put(q.Collection.decode(raw))
		return nil
	}
	if q.Name == "" {
		if a.version, a.err = server.List(ctx, q.Target(), put); a.err != nil {
			a.objects = nil
		}
	} else if raw, err := server.Get(ctx, q.Target()); err == nil {
		a.err = put(raw)
	} else if kube.CauseOf(err) != kube.NotFound {
		a.err = err
	}
	return a
}

// explainMissingCRD tells CRDs that are absent from CRDs that are too old. It is the only
// discovery request, and is made only once the list has failed.
func (server Server) explainMissingCRD(ctx context.Context, cause error) error {
	var group metav1.APIGroup
	message := "garage-operator is not installed: the API server at " + server.Host() + " has no GarageCluster CRD"
	if raw, err := server.GetPath(ctx, "/apis/"+api.Group); err == nil && json.Unmarshal(raw, &group) == nil {
		message = fmt.Sprintf("the garage-operator CRDs are too old or incomplete: they do not serve GarageCluster %s (operator v0.5.0 and later), only %s; see kubectl garage upgrade check",
			Clusters.Version, group.PreferredVersion.Version)
	}
	return &kube.Error{Cause: kube.NotServed, Message: message, Err: cause}
}

// Follow keeps a snapshot current by watch and calls look after each batch of changes, and once a
// second so that deadlines and countdowns move, until look returns true or the context ends.
func (server Server) Follow(ctx context.Context, s *Snapshot, look func() (stop bool)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changes := make(chan func(), 256)
	for _, a := range s.answers {
		if cause := kube.CauseOf(a.err); a.Name == "" && cause != kube.Forbidden && cause != kube.NotServed {
			go server.follow(ctx, a, *a, changes)
		}
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		case apply := <-changes:
			for apply(); len(changes) > 0; {
				(<-changes)()
			}
			s.joined = nil
		}
		if s.Now, s.operator = server.Now(), nil; look() {
			return nil
		}
	}
}

// follow watches one list, and lists it again whenever the watch ends: an expired version, a CRD
// update and a restart all look alike. Only the functions it sends may touch the shared answer.
func (server Server) follow(ctx context.Context, shared *answer, latest answer, changes chan<- func()) {
	send := func(apply func()) {
		select {
		case changes <- apply:
		case <-ctx.Done():
		}
	}
	const firstPause, longestPause = 50 * time.Millisecond, 8 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if started := time.Now(); latest.err == nil {
			_ = server.Watch(ctx, latest.Target(), latest.version, func(deleted bool, raw []byte) error {
				if e := latest.Collection.decode(raw); deleted {
					send(func() { delete(shared.objects[e.object.GetNamespace()], e.object.GetName()) })
				} else {
					send(func() { shared.put(e) })
				}
				return nil
			})
			if time.Since(started) > longestPause {
				pause = firstPause
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		listed := server.ask(ctx, latest.Query)
		latest = listed
		if listed.err != nil {
			send(func() { shared.lost = listed.err })
		} else {
			send(func() { *shared = listed })
		}
	}
}
