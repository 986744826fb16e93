package testenv

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// describeOperator gives the same text for recordings that can share one operator.
func describeOperator(objects []*unstructured.Unstructured) string {
	var description []any
	for _, o := range objects {
		if o.GetKind() == "Pod" {
			containers, _, _ := unstructured.NestedSlice(o.Object, "status", "containerStatuses")
			for _, container := range containers {
				status := container.(map[string]any)
				description = append(description, filepath.Base(fmt.Sprint(status["image"])), status["ready"])
			}
		}
	}
	return fmt.Sprint(len(objects) > 0, description)
}

// operatorSlot lets tests that want the same operator share it, while the others wait.
type operatorSlot struct {
	mu        sync.Mutex
	turn      string
	holders   []string // test names
	vacated   chan struct{}
	namespace *Namespace
}

func (o *operatorSlot) take(t testing.TB, turn string, install func() *Namespace) *Namespace {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.holders) > 0 && o.turn != turn {
		for _, holder := range o.holders {
			if strings.HasPrefix(t.Name()+"/", holder+"/") {
				t.Fatalf("%s has already loaded a recording that excludes this one: give each its own subtest", holder)
			}
		}
		vacated := o.vacated
		o.mu.Unlock()
		<-vacated
		o.mu.Lock()
	}
	if len(o.holders) == 0 {
		o.turn, o.vacated, o.namespace = turn, make(chan struct{}), install()
	}
	o.holders = append(o.holders, t.Name())
	own := *o.namespace
	own.t = t
	t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		i := slices.Index(o.holders, t.Name())
		if o.holders = slices.Delete(o.holders, i, i+1); len(o.holders) == 0 {
			close(o.vacated)
			own.empty()
			Must(t, own.Resource("Node").DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		}
	})
	return &own
}
