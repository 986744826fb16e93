package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	sigsyaml "sigs.k8s.io/yaml"
)

type kindInfo struct {
	name, apiVersion string
	namespaced       bool
}

// kinds lists what the helpers can handle, owners before what they own.
var kinds = []kindInfo{
	{"GarageCluster", garageGroup + "/v1beta2", true},
	{"GarageNode", garageGroup + "/v1beta1", true},
	{"GarageBucket", garageGroup + "/v1beta1", true},
	{"GarageKey", garageGroup + "/v1beta1", true},
	{"GarageAdminToken", garageGroup + "/v1beta1", true},
	{"GarageReferenceGrant", garageGroup + "/v1beta1", true},
	{"Deployment", "apps/v1", true},
	{"ReplicaSet", "apps/v1", true},
	{"StatefulSet", "apps/v1", true},
	{"DaemonSet", "apps/v1", true},
	{"PersistentVolumeClaim", "v1", true},
	{"Pod", "v1", true},
	{"ConfigMap", "v1", true},
	{"Secret", "v1", true},
	{"Service", "v1", true},
	{"Event", "v1", true},
	{"Lease", "coordination.k8s.io/v1", true},
	{"PodDisruptionBudget", "policy/v1", true},
	{"Role", rbacVersion, true},
	{"RoleBinding", rbacVersion, true},
	{"ClusterRole", rbacVersion, false},
	{"ClusterRoleBinding", rbacVersion, false},
	{"Namespace", "v1", false},
	{"Node", "v1", false},
	{"PersistentVolume", "v1", false},
	{"StorageClass", "storage.k8s.io/v1", false},
	{"CustomResourceDefinition", "apiextensions.k8s.io/v1", false},
	{"ValidatingWebhookConfiguration", "admissionregistration.k8s.io/v1", false},
	{"MutatingWebhookConfiguration", "admissionregistration.k8s.io/v1", false},
}

func kindIndex(name string) int {
	for i, kind := range kinds {
		if kind.name == name {
			return i
		}
	}
	panic("testenv: add " + name + " to the table of kinds")
}

func resourceOf(kind string) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(kinds[kindIndex(kind)].apiVersion, kind))
	// The guess turns every final "y" into "ies".
	resource.Resource = strings.Replace(resource.Resource, "keies", "keys", 1)
	return resource
}

func garageKinds() (names []string) {
	for _, kind := range kinds {
		if strings.HasPrefix(kind.apiVersion, garageGroup) {
			names = append(names, kind.name)
		}
	}
	return names
}

// decodeObjects reads YAML or JSON documents and flattens Lists.
func decodeObjects(text []byte) (objects []*unstructured.Unstructured, _ error) {
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		var document *unstructured.Unstructured
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case document == nil:
		case document.IsList():
			for _, item := range document.Object["items"].([]any) {
				objects = append(objects, &unstructured.Unstructured{Object: item.(map[string]any)})
			}
		default:
			objects = append(objects, document)
		}
	}
}

// Namespace is one test's part of the server. Its methods name objects by Kind
// ("GarageNode", "Pod"), act as the administrator, and fail the test on error.
type Namespace struct {
	Name       string
	Kubeconfig string // the administrator's, with this namespace as the context's
	Server     *Server

	t testing.TB
}

// NewNamespace makes a namespace that is emptied when the test ends.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	return NamedNamespace(t, Start(t).freshName("test"))
}

// NamedNamespace is NewNamespace for a test whose input fixes the name. No other test may use it.
func NamedNamespace(t testing.TB, name string) *Namespace {
	t.Helper()
	n := Start(t).namespace(t, name)
	t.Cleanup(n.empty)
	return n
}

func (s *Server) freshName(prefix string) string {
	return fmt.Sprintf("%s-%d", prefix, s.namespaces.Add(1))
}

func (s *Server) namespace(t testing.TB, name string) *Namespace {
	t.Helper()
	kubeconfig, err := s.writeKubeconfig(adminUser, name)
	Must(t, err)
	n := &Namespace{Name: name, Kubeconfig: kubeconfig, Server: s, t: t}
	if n.Get("Namespace", name) == nil {
		n.create(object("Namespace", name, map[string]any{}))
	}
	return n
}

func object(kind, name string, fields map[string]any) *unstructured.Unstructured {
	o := &unstructured.Unstructured{Object: fields}
	o.SetAPIVersion(kinds[kindIndex(kind)].apiVersion)
	o.SetKind(kind)
	o.SetName(name)
	return o
}

// Resource is the client behind the other methods, for watches, goroutines and expected errors.
func (n *Namespace) Resource(kind string) dynamic.ResourceInterface {
	client := n.Server.Client.Resource(resourceOf(kind))
	if !kinds[kindIndex(kind)].namespaced {
		return client
	}
	return client.Namespace(n.Name)
}

// Get returns nil when there is no such object.
func (n *Namespace) Get(kind, name string) *unstructured.Unstructured {
	n.t.Helper()
	found, err := n.Resource(kind).Get(context.Background(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	Must(n.t, err)
	return found
}

// List returns every object of a kind, sorted by name.
func (n *Namespace) List(kind string) []unstructured.Unstructured {
	n.t.Helper()
	list, err := n.Resource(kind).List(context.Background(), metav1.ListOptions{})
	Must(n.t, err)
	return list.Items
}

// Create makes the objects of a YAML manifest, status included, and returns the last.
// Cluster-wide objects are deleted when the test ends, as the namespace's are.
func (n *Namespace) Create(manifest string) (last *unstructured.Unstructured) {
	n.t.Helper()
	objects, err := decodeObjects([]byte(manifest))
	Must(n.t, err)
	for _, o := range objects {
		last = n.create(o)
		if status, ok := o.Object["status"]; ok {
			last = n.putStatus(last, status)
		}
	}
	return last
}

func (n *Namespace) create(o *unstructured.Unstructured) *unstructured.Unstructured {
	n.t.Helper()
	kind := kinds[kindIndex(o.GetKind())]
	if kind.namespaced {
		o.SetNamespace(n.Name)
	}
	made, err := n.Resource(kind.name).Create(context.Background(), o, metav1.CreateOptions{})
	Must(n.t, err)
	// With no controller to finish the job, a deleted Namespace would stay Terminating.
	if !kind.namespaced && kind.name != "Namespace" {
		n.t.Cleanup(func() { n.Delete(kind.name, made.GetName()) })
	}
	return made
}

func (n *Namespace) putStatus(o *unstructured.Unstructured, status any) *unstructured.Unstructured {
	n.t.Helper()
	o.Object["status"] = status
	updated, err := n.Resource(o.GetKind()).UpdateStatus(context.Background(), o, metav1.UpdateOptions{})
	Must(n.t, err)
	return updated
}

// Patch applies a merge patch, written as YAML or JSON: `metadata: {annotations: {a: null}}`.
func (n *Namespace) Patch(kind, name, patch string) *unstructured.Unstructured {
	n.t.Helper()
	return n.patch(kind, name, patch)
}

// PatchStatus is Patch on the status subresource: `status: {phase: Ready}`.
func (n *Namespace) PatchStatus(kind, name, patch string) *unstructured.Unstructured {
	n.t.Helper()
	return n.patch(kind, name, patch, "status")
}

func (n *Namespace) patch(kind, name, patch string, subresource ...string) *unstructured.Unstructured {
	n.t.Helper()
	body, err := sigsyaml.YAMLToJSON([]byte(patch))
	Must(n.t, err)
	patched, err := n.Resource(kind).Patch(context.Background(), name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	Must(n.t, err)
	return patched
}

// Delete removes an object at once, whatever its finalizers. Nothing collects what it owns.
func (n *Namespace) Delete(kind, name string) {
	n.t.Helper()
	ctx, client := context.Background(), n.Resource(kind)
	_, err := client.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	if err == nil {
		err = client.Delete(ctx, name, *metav1.NewDeleteOptions(0))
	}
	if !apierrors.IsNotFound(err) {
		Must(n.t, err)
	}
}

func (n *Namespace) empty() {
	for _, kind := range kinds {
		if !kind.namespaced {
			continue
		}
		Must(n.t, n.Resource(kind.name).DeleteCollection(context.Background(), *metav1.NewDeleteOptions(0), metav1.ListOptions{}))
		for _, finalizing := range n.List(kind.name) {
			n.Delete(kind.name, finalizing.GetName())
		}
	}
}
