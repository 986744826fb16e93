package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// ErrOffline is the reason for whatever manifests alone cannot show.
var ErrOffline = errors.New("the files alone do not show it; --live lays them over your cluster")

// Manifests is a Source that shows objects as they would be once applied.
type Manifests struct {
	// Base is what they are applied to, or nil.
	Base Source
	// Namespace is for the objects that name none.
	Namespace string
	// Unchecked are the objects of the operator's group whose kind is not known.
	Unchecked []string

	files Saved
	json  map[manifestID][]byte
	// namespaces are those that have a Garage object.
	namespaces []string
}

type manifestID struct {
	kind schema.GroupKind
	api.Ref
}

// Add takes the JSON of a document. It passes over all that a survey does not read.
func (m *Manifests) Add(document []byte) error {
	var object unstructured.Unstructured
	if object.UnmarshalJSON(document) != nil {
		if api.Mentions(string(document), `"apiVersion":"`+api.Group) {
			return errors.New("it has the operator's apiVersion but is not a Kubernetes object with a kind")
		}
		return nil
	}
	return m.add(&object)
}

func (m *Manifests) add(object *unstructured.Unstructured) error {
	if list, err := object.ToList(); err == nil && object.IsList() {
		for i := range list.Items {
			if err := m.add(&list.Items[i]); err != nil {
				return err
			}
		}
		return nil
	}
	kind := object.GroupVersionKind().GroupKind()
	readable := []*Collection{Clusters.Collection, Nodes.Collection, Buckets.Collection, Keys.Collection, Grants.Collection, AdminTokens.Collection,
		Claims.Collection, Secrets.Collection, Namespaces.Collection, StorageClasses.Collection, AccessClasses.Collection}
	i := slices.IndexFunc(readable, func(c *Collection) bool { return c.meantBy(kind) })
	switch { // passing over one of these in silence would leave it unchecked, and look fine
	case i < 0 && kind.Group == api.Group:
		m.Unchecked = append(m.Unchecked, kind.Kind+"/"+object.GetName())
		return nil
	case i < 0:
		return nil
	case readable[i].Kind != kind.Kind:
		return fmt.Errorf("the kind %q is spelled %s", kind.Kind, readable[i].Kind)
	case readable[i].Group != kind.Group:
		return fmt.Errorf("the group %q is spelled %s", kind.Group, readable[i].Group)
	}
	collection, ours := readable[i], kind.Group == api.Group
	if object.GetNamespace() == "" && !collection.ClusterScoped {
		object.SetNamespace(m.Namespace)
	}
	delete(object.Object, "status")
	if collection == Clusters.Collection {
		defaultReplicas(object)
	}
	raw, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	id := manifestID{kind, api.RefTo(object)}
	switch malformed := collection.decode(raw).malformed; {
	case !ours:
	case id.Name == "":
		return fmt.Errorf("a %s has no name", kind.Kind)
	case m.json[id] != nil:
		return fmt.Errorf("%s is given twice; if one is a patch, check the output of kustomize build instead", collection.Object(id.Name))
	case malformed != nil:
		return fmt.Errorf("%s has a value of the wrong type; if it is a placeholder, fill it in first: %w", collection.Object(id.Name), errors.Unwrap(malformed))
	case !slices.Contains(m.namespaces, id.Namespace):
		m.namespaces = append(m.namespaces, id.Namespace)
	}
	if m.json == nil {
		m.json = map[manifestID][]byte{}
	}
	m.json[id] = raw
	return m.files.Add(raw)
}

// meantBy reports whether a manifest names this kind, perhaps with a typing mistake. Only the
// operator's names are long and few enough to be guessed at.
func (c *Collection) meantBy(kind schema.GroupKind) bool {
	near := func(typed, name string) bool {
		return strings.EqualFold(typed, name) || c.Group == api.Group && levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)) <= 2
	}
	return near(kind.Group, c.Group) && (near(kind.Kind, c.Kind) || strings.EqualFold(kind.Kind, c.Plural))
}

// defaultReplicas fills in the only defaults of the schema that differ from our zero values.
func defaultReplicas(cluster *unstructured.Unstructured) {
	for name, replicas := range map[string]int64{api.TierStorage: 3, api.TierGateway: 2} {
		field, _, _ := unstructured.NestedFieldNoCopy(cluster.Object, "spec", name)
		if tier, ok := field.(map[string]any); ok && tier["replicas"] == nil {
			tier["replicas"] = replicas
		}
	}
}

func (c *Collection) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: c.Group, Kind: c.Kind}
}

// JSON returns an object's manifest, or nil when there is none.
func (m *Manifests) JSON(c *Collection, o metav1.Object) []byte {
	if m == nil {
		return nil
	}
	return m.json[manifestID{c.groupKind(), api.RefTo(o)}]
}

// Extend lays the manifests over the base. An object that exists there keeps its UID and owners.
func (m *Manifests) Extend(ctx context.Context, s *Snapshot, queries ...Query) error {
	first := len(s.answers)
	if m.Base == nil {
		s.Now, s.FromFile = time.Now(), true
		for _, a := range s.open(queries) {
			a.err = ErrOffline
		}
	} else if err := m.Base.Extend(ctx, s, queries...); err != nil {
		return err
	}
	for _, a := range s.answers[first:] {
		planned := answer{Query: a.Query}
		if err := m.files.answer(&planned); err != nil && a.Collection == Clusters.Collection && len(m.files.objects[Clusters.groupKind()]) > 0 {
			return err
		}
		for namespace, entries := range planned.objects {
			for name, e := range entries {
				if present := a.objects[namespace][name].object; present != nil {
					e.object.SetUID(present.GetUID())
					e.object.SetOwnerReferences(present.GetOwnerReferences())
				}
				a.put(e)
			}
		}
	}
	return nil
}

// touch reports whether the manifests have the cluster or something that belongs to it.
func (m *Manifests) touch(c *Cluster) bool {
	return m.JSON(Clusters.Collection, c) != nil ||
		slices.ContainsFunc(c.Members, func(member *Member) bool { return member.Node != nil && m.JSON(Nodes.Collection, member.Node) != nil }) ||
		slices.ContainsFunc(c.Buckets, func(b *api.Bucket) bool { return m.JSON(Buckets.Collection, b) != nil }) ||
		slices.ContainsFunc(c.Keys, func(k *api.Key) bool { return m.JSON(Keys.Collection, k) != nil }) ||
		slices.ContainsFunc(AdminTokens.In(c.Snapshot, c.Namespace), func(token *api.AdminToken) bool {
			return token.Spec.ClusterRef.Name == c.Name && m.JSON(AdminTokens.Collection, token) != nil
		})
}
