// Package replay turns a recorded trace into the snapshots that a procedure would have seen. It is for tests.
package replay

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// State is the cluster after one event of a trace.
type State struct {
	*inspect.Snapshot
	// Namespace is that of the trace's GarageClusters.
	Namespace string
	Last      bool
}

type event struct {
	At     time.Time      `json:"at"`
	Type   string         `json:"type"`
	Object jsontext.Value `json:"object"`
}

// States yields a snapshot after each event that follows the opening list. Traces hold clusters,
// nodes and Pods; fixed is the JSON of other objects, such as Secrets, to add to every state.
func States(t testing.TB, trace string, fixed ...string) iter.Seq[State] {
	t.Helper()
	var events []event
	for line := range bytes.Lines(testenv.ReadFile(t, testenv.Trace(t, trace))) {
		var e event
		testenv.Must(t, json.Unmarshal(line, &e))
		events = append(events, e)
	}
	return func(yield func(State) bool) {
		objects, namespace := map[string][]byte{}, ""
		for i, e := range events {
			var o struct {
				Kind     string  `json:"kind"`
				Metadata api.Ref `json:"metadata"`
			}
			testenv.Must(t, json.Unmarshal(e.Object, &o))
			key := o.Kind + "/" + o.Metadata.String()
			if objects[key] = e.Object; e.Type == "DELETED" {
				delete(objects, key)
			}
			if o.Kind == api.KindCluster {
				namespace = o.Metadata.Namespace
			}
			// Three watches open one after another, and each begins by listing what exists.
			last := i == len(events)-1
			if !last && (namespace == "" || (events[i+1].Type == "ADDED" && events[i+1].At.Sub(events[0].At) < 20*time.Second && e.Type == "ADDED")) {
				continue
			}
			if !yield(State{snapshot(t, objects, fixed, e.At), namespace, last}) {
				return
			}
		}
	}
}

func snapshot(t testing.TB, objects map[string][]byte, fixed []string, at time.Time) *inspect.Snapshot {
	saved := &inspect.Saved{}
	collections := append(inspect.Workloads(), inspect.Secrets.Collection, inspect.StatefulSets.Collection, inspect.Buckets.Collection, inspect.Keys.Collection)
	for _, c := range []*inspect.Collection{inspect.Nodes.Collection, inspect.Pods.Collection, inspect.Claims.Collection} {
		saved.Listed(schema.GroupKind{Group: c.Group, Kind: c.Kind})
	}
	for _, object := range objects {
		testenv.Must(t, saved.Add(object))
	}
	for _, object := range fixed {
		testenv.Must(t, saved.Add([]byte(strings.TrimSpace(object))))
	}
	saved.Taken = at
	s, err := inspect.Read(t.Context(), saved, inspect.ListAll("", collections...)...)
	testenv.Must(t, err)
	return s
}
