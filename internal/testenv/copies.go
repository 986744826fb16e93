package testenv

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"uuid"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Growth is what each copy of a state has beyond the original.
type Growth struct{ StorageNodes, Buckets, Keys int }

// LoadCopies puts the state's Garage namespace, grown, into each named namespace for good.
func (s *State) LoadCopies(t testing.TB, growth Growth, namespaces ...string) {
	t.Helper()
	r := s.recorded
	r.objects = slices.Concat(r.objects, r.moreNodes(t, growth.StorageNodes), r.more("GarageBucket", growth.Buckets), r.more("GarageKey", growth.Keys))
	var loading sync.WaitGroup
	turns := make(chan struct{}, 4)
	for _, name := range namespaces {
		turns <- struct{}{}
		loading.Go(func() {
			defer func() { <-turns }()
			r.loader(t, name).put(s.Server.namespace(t, name), r.objects)
		})
	}
	loading.Wait()
}

func (r recorded) more(kind string, count int) (more []*unstructured.Unstructured) {
	for i := range count {
		o := r.ofKind(kind)[0].DeepCopy()
		o.SetName(fmt.Sprintf("%s-%d", o.GetName(), i))
		o.SetUID("")
		more = append(more, o)
	}
	return more
}

// moreNodes copies a storage node with its StatefulSet, Pod and claims, under new names and identities.
func (r recorded) moreNodes(t testing.TB, count int) (more []*unstructured.Unstructured) {
	nodes := r.ofKind("GarageNode")
	model := nodes[slices.IndexFunc(nodes, func(o *unstructured.Unstructured) bool { return text(o, "spec", "capacity") != "" })]
	parts := slices.DeleteFunc(slices.Clone(r.objects), func(o *unstructured.Unstructured) bool { return !strings.Contains(o.GetName(), model.GetName()) })
	for i := range count {
		name := fmt.Sprintf("%s%02d", model.GetName(), i)
		renames := []string{model.GetName(), name, text(model, "status", "nodeId"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))}
		for _, part := range parts {
			renames = append(renames, string(part.GetUID()), uuid.New().String())
		}
		for _, part := range parts {
			encoded, err := part.MarshalJSON()
			Must(t, err)
			o := &unstructured.Unstructured{}
			Must(t, o.UnmarshalJSON([]byte(strings.NewReplacer(renames...).Replace(string(encoded)))))
			more = append(more, o)
		}
	}
	return more
}

// RunIn puts the state's Garage behind the Pods of namespaces that hold it or a copy. The Pod of
// an added node leads to the process of the node it was copied from.
func (s *State) RunIn(namespaces ...string) {
	for _, name := range namespaces {
		for _, pod := range s.Server.namespace(s.t, name).List("Pod") {
			for _, node := range s.Garage.Nodes {
				if node.name != "" && strings.HasPrefix(pod.GetName(), node.name) {
					s.Server.kubelet.pods.Store(name+"/"+pod.GetName(), node)
				}
			}
		}
	}
}
