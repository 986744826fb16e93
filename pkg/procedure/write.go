package procedure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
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
	for name, value := range fields {
		body[name] = value
	}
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

// Remove deletes list entries or fields, named by JSON pointers in the order the object has them.
func Remove(resource kube.Resource, o metav1.Object, what string, pointers ...string) Write {
	operations := []Fields{{"op": "replace", "path": "/metadata/resourceVersion", "value": o.GetResourceVersion()}}
	for _, pointer := range slices.Backward(pointers) { // a removal renumbers what follows it
		operations = append(operations, Fields{"op": "remove", "path": pointer})
	}
	return Write{Target: resource.At(o.GetNamespace(), o.GetName()), What: what, Verb: "patch", ContentType: string(types.JSONPatchType), Body: operations, uid: lasting(o)}
}

// Operation adds a JSON patch operation to a Remove.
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
	return Write{Target: resource.At(o.GetNamespace(), o.GetName()), What: what, Verb: "delete", ContentType: "application/json", Body: Fields{
		"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": metav1.DeletePropagationBackground,
		"preconditions": Fields{"uid": o.GetUID()},
	}}
}

func (w Write) String() string { return w.Target.Object(w.Target.Name) + ": " + w.What }

// send makes the write, or only asks the server whether it would.
func (w Write) send(ctx context.Context, client *kube.Client, dryRun bool) error {
	target, method := w.Target, map[string]string{"create": http.MethodPost, "patch": http.MethodPatch, "delete": http.MethodDelete}[w.Verb]
	if w.Verb == "create" {
		target.Name = ""
	}
	payload := w.Body
	if options, ok := payload.(Fields); ok && dryRun && w.Verb == "delete" {
		// With a body, the server ignores the options in the URL.
		trial := Fields{"dryRun": []string{metav1.DryRunAll}}
		for name, value := range options {
			trial[name] = value
		}
		payload = trial
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request := client.Request(method, target).SetHeader("Content-Type", w.ContentType).Body(body)
	if w.Verb != "delete" {
		request.Param("fieldManager", api.Plugin)
	}
	if w.ContentType == string(types.ApplyYAMLPatchType) {
		request.Param("force", "true") // the installer owns the same fields
	}
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if err = client.Explain(request.Do(ctx).Error(), w.Verb, target); err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range w.Secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	cause := kube.CauseOf(err)
	if w.ContentType == string(types.JSONPatchType) && strings.Contains(message, "the server rejected our request") {
		cause = kube.Conflict // the pointers no longer fit, which the server finds before it compares versions
	}
	return &kube.Error{Cause: cause, Message: fmt.Sprintf("%s: %s", w, message)}
}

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
