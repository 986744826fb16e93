package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/podio"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Selection says whose logs are wanted: every node's, unless it names nodes or the operator.
type Selection struct {
	Nodes    []string
	Operator bool
}

// Check says why the selection cannot be met in this cluster, or returns nil.
func (sel Selection) Check(c *inspect.Cluster) error {
	var names []string
	for _, m := range c.Members {
		names = append(names, m.Name)
	}
	for _, name := range sel.Nodes {
		if m := c.Member(name); m == nil {
			return fmt.Errorf("%s has no node %q; it has %s", c.Name, name, cmp.Or(render.Names(names), "none"))
		} else if m.Backing() == inspect.External {
			return fmt.Errorf("%s is an external node, so Kubernetes does not have its log", name)
		}
	}
	if sel.Operator && len(c.Snapshot.Operator().Pods) == 0 {
		return cmp.Or(c.Snapshot.Unread(inspect.OperatorPods.Collection), errors.New("no namespace has a Pod of the operator"))
	}
	if sel.garage() {
		return c.Snapshot.Unread(inspect.Pods.Collection)
	}
	return nil
}

func (sel Selection) garage() bool { return len(sel.Nodes) > 0 || !sel.Operator }

// Sources lists the containers that the selection stands for now.
func (sel Selection) Sources(c *inspect.Cluster) []Source {
	var sources []Source
	for _, m := range c.Members {
		if m.Pod != nil && sel.garage() && (len(sel.Nodes) == 0 || slices.Contains(sel.Nodes, m.Name)) {
			sources = append(sources, sourceOf(m.Name, m.Pod, api.GarageContainer))
		}
	}
	if sel.Operator {
		for _, pod := range c.Snapshot.Operator().Pods {
			source := sourceOf(pod.Name, pod, api.OperatorContainer)
			source.Filter = func() func(string) bool { return OperatorFilter(belongsTo(c)) }
			sources = append(sources, source)
		}
	}
	return sources
}

func sourceOf(name string, pod *corev1.Pod, container string) Source {
	run := string(pod.UID)
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			run += fmt.Sprint(status.RestartCount, status.State.Running != nil)
		}
	}
	return Source{Name: name, Container: podio.Container{Namespace: pod.Namespace, Pod: pod.Name, Name: container}, Run: run}
}

// belongsTo judges by what each object refers to. One that is gone, or has yet to be made, counts if
// it is in the cluster's namespace and no other cluster there has a better claim to its name.
func belongsTo(c *inspect.Cluster) func(kind, namespace, name string) bool {
	type object struct {
		kind string
		api.Ref
	}
	s, self, known := c.Snapshot, api.RefTo(c), map[object]bool{}
	for _, n := range inspect.Nodes.All(s) {
		known[object{api.KindNode, api.RefTo(n)}] = n.Spec.ClusterRef.In(n.Namespace) == self
	}
	for _, b := range inspect.Buckets.All(s) {
		known[object{api.KindBucket, api.RefTo(b)}] = b.Spec.ClusterRef.In(b.Namespace) == self
	}
	for _, k := range inspect.Keys.All(s) {
		known[object{api.KindKey, api.RefTo(k)}] = k.Spec.ClusterRef.In(k.Namespace) == self
	}
	var others []string
	for _, other := range inspect.Clusters.In(s, c.Namespace) {
		if other.Name != c.Name && !strings.HasPrefix(c.Name, other.Name+"-") {
			others = append(others, other.Name+"-")
		}
	}
	return func(kind, namespace, name string) bool {
		ref := api.Ref{Namespace: namespace, Name: name}
		if ours, found := known[object{kind, ref}]; found || kind == api.KindCluster {
			return ours || (kind == api.KindCluster && ref == self)
		}
		return namespace == self.Namespace && !slices.ContainsFunc(others, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}
