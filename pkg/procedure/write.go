package procedure

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Write is one change. Each constructor binds it to the version of the object that was judged.
type Write struct {
	Target kube.Target
	// What continues the object's name: "garagenode/a: request the cycle".
	What string
	// Secrets are values that must not be printed, should the server quote them in an error.
	Secrets []string

	Verb        string
	ContentType string
	Body        any
	// uid is that of the object that was judged, for a patch.
	uid types.UID
}

// Fields is the JSON of a merge patch. A nil value removes its field.
type Fields = map[string]any

// Set is the merge patch that gives one field, named by a dotted path, a value.
func Set(path string, value any) Fields {
	for _, field := range slices.Backward(strings.Split(path, ".")) {
		value = Fields{field: value}
	}
	return value.(Fields)
}

// Patch changes fields of an object by merge patch.
func Patch(resource kube.Resource, o metav1.Object, what string, fields Fields) Write {
	body := Fields{}
	maps.Copy(body, fields)
	w := Write{Target: resource.At(o.GetNamespace(), o.GetName()), What: what, Verb: "patch", ContentType: string(types.MergePatchType), Body: body, uid: lasting(o)}
	w.metadata()["resourceVersion"] = o.GetResourceVersion()
	return w
}

func (w Write) metadata() Fields { return child(w.Body.(Fields), "metadata") }

func child(parent Fields, name string) Fields {
	if _, ok := parent[name].(Fields); !ok {
		parent[name] = Fields{}
	}
	return parent[name].(Fields)
}

// Annotate sets one annotation; a nil value removes it.
func Annotate(resource kube.Resource, o metav1.Object, what, key string, value any) Write {
	return Patch(resource, o, what, nil).Annotating(key, value)
}

// Annotating adds an annotation to a Patch; a nil value removes it.
func (w Write) Annotating(key string, value any) Write {
	child(w.metadata(), "annotations")[key] = value
	return w
}

// Sub sends the write to a subresource such as status.
func (w Write) Sub(subresource string) Write {
	w.Target = w.Target.Sub(subresource)
	return w
}

// AnyVersion binds a Patch to the object's UID only, for a write that is right in whichever version
// it meets. The operator can rewrite an object faster than a version can be named.
func (w Write) AnyVersion(o metav1.Object) Write {
	delete(w.metadata(), "resourceVersion")
	w.metadata()["uid"] = o.GetUID()
	return w
}

// Hiding keeps values out of any error about the write.
func (w Write) Hiding(secrets ...string) Write {
	w.Secrets = append(w.Secrets, secrets...)
	return w
}

// Edit begins a JSON patch, which unlike a merge patch can change part of a list and keep the rest.
func Edit(resource kube.Resource, o metav1.Object, what string) Write {
	w := Write{Target: resource.At(o.GetNamespace(), o.GetName()), What: what, Verb: "patch", ContentType: string(types.JSONPatchType), Body: []Fields{}, uid: lasting(o)}
	return w.Operation("replace", "/metadata/resourceVersion", o.GetResourceVersion())
}

// Remove deletes list entries or fields, named by JSON pointers in the order the object has them.
func Remove(resource kube.Resource, o metav1.Object, what string, pointers ...string) Write {
	w := Edit(resource, o, what)
	for _, pointer := range slices.Backward(pointers) { // a removal renumbers what follows it
		w = w.Operation("remove", pointer, nil)
	}
	return w
}

// Operation adds a JSON patch operation to an Edit.
func (w Write) Operation(op, pointer string, value any) Write {
	w.Body = append(slices.Clone(w.Body.([]Fields)), Fields{"op": op, "path": pointer, "value": value})
	return w
}

// Create makes an object. The manifest is anything that marshals to it.
func Create(resource kube.Resource, namespace, name, what string, manifest any) Write {
	return Write{Target: resource.At(namespace, name), What: what, Verb: "create", ContentType: "application/json", Body: manifest}
}

// Delete removes this very object, in the background: the operator refuses foreground deletion.
func Delete(resource kube.Resource, o metav1.Object, what string) Write {
	return Write{Target: resource.At(o.GetNamespace(), o.GetName()), What: what, Verb: "delete", ContentType: "application/json", Body: metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: metav1.NewUIDPreconditions(string(o.GetUID())),
	}}
}

// AtOnce takes the grace period from a Delete.
func (w Write) AtOnce() Write {
	options := w.Body.(metav1.DeleteOptions)
	options.GracePeriodSeconds = new(int64(0))
	w.Body = options
	return w
}

// Tell changes the Garage that Needs.Live picks, not an object. Garage has no dry run.
func Tell(c *inspect.Cluster, what string, change admin.Change) Write {
	return Write{Target: inspect.Clusters.At(c.Namespace, c.Name), What: "in Garage, " + what, Body: change}
}

func (w Write) String() string { return w.Target.Object(w.Target.Name) + ": " + w.What }
