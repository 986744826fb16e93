package procedure

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Memo is what a procedure keeps in an annotation of ours because the cluster would forget it.
type Memo[T any] string

func (m Memo[T]) key() string { return api.PluginPrefix + string(m) }

// Read returns the memo, or nil when the object has none.
func (m Memo[T]) Read(o metav1.Object) (*T, error) {
	text, found := o.GetAnnotations()[m.key()]
	if !found {
		return nil, nil
	}
	value := new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		return nil, fmt.Errorf("the annotation %s of %s is damaged: %w", m.key(), o.GetName(), err)
	}
	return value, nil
}

// In adds the memo to a Patch; a nil value removes it.
func (m Memo[T]) In(w Write, value *T) Write {
	if value == nil {
		return w.Annotating(m.key(), nil)
	}
	text, _ := json.Marshal(value) // memos are plain structs
	return w.Annotating(m.key(), string(text))
}

// Save writes the memo on a cluster.
func (m Memo[T]) Save(c *inspect.Cluster, what string, value *T) Write {
	return m.In(Patch(inspect.Clusters.Resource, c, what, nil), value)
}

// Forget removes the memo from a cluster, if it is there.
func (m Memo[T]) Forget(c *inspect.Cluster) []Write {
	if _, found := c.Annotations[m.key()]; !found {
		return nil
	}
	return []Write{m.Save(c, "remove the annotation "+m.key(), nil)}
}
