package api

import (
	"encoding/json/v2"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Source keeps the JSON that an object was read from.
type Source struct {
	JSON []byte `json:"-"`
}

// Keep records the object's JSON.
func (s *Source) Keep(raw []byte) { s.JSON = raw }

// Decode reads the whole object again into a struct with other fields.
func (s *Source) Decode(into any) error { return json.Unmarshal(s.JSON, into) }

// SpecTree is the whole spec, for rules that name its fields by path.
func (s *Source) SpecTree() Tree {
	var object struct {
		Spec Tree `json:"spec"`
	}
	_ = s.Decode(&object) // it has been read once
	return object.Spec
}

// Tree is a decoded JSON object.
type Tree map[string]any

// At returns the value at a dotted path, or nil.
func (t Tree) At(path string) any {
	name, rest, nested := strings.Cut(path, ".")
	if inner, _ := t[name].(map[string]any); nested {
		return Tree(inner).At(rest)
	}
	return t[name]
}

// Ref points to an object; an empty namespace means the referrer's.
type Ref struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// In resolves the reference from an object in the given namespace.
func (r Ref) In(namespace string) Ref {
	if r.Namespace == "" {
		r.Namespace = namespace
	}
	return r
}

func (r Ref) String() string { return r.Namespace + "/" + r.Name }

// RefTo returns the full reference to an object.
func RefTo(o metav1.Object) Ref { return Ref{Name: o.GetName(), Namespace: o.GetNamespace()} }

// SecretKey is one entry of a Secret in the referrer's namespace.
type SecretKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

func (s SecretKey) String() string { return s.Name + ":" + s.Key }

// Maintenance pauses the operator for one object.
type Maintenance struct {
	Suspended bool `json:"suspended"`
}

// Deleting reports whether the object has been asked to go.
func Deleting(o metav1.Object) bool { return o.GetDeletionTimestamp() != nil }

// ShortID abbreviates a Garage ID or a fingerprint for display.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Mentions reports whether a message holds any of the fragments.
func Mentions(message string, fragments ...string) bool {
	for _, fragment := range fragments {
		if strings.Contains(message, fragment) {
			return true
		}
	}
	return false
}
