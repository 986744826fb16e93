// Package convert rewrites manifests of the operator's older API versions, changing no more of a file than it must.
package convert

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	v1alpha1 = api.Prefix + "v1alpha1"
	v1beta1  = api.Prefix + "v1beta1"
	v1beta2  = api.Prefix + "v1beta2"
)

// Object is one converted object.
type Object struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	Line int    `json:"line"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Note is something about a conversion that its reader should look at.
type Note struct {
	Type    NoteType `json:"type"`
	Line    int      `json:"line"`
	Field   string   `json:"field,omitempty"`
	Message string   `json:"message"`
}

// NoteType sorts notes.
type NoteType string

// The types of note.
const (
	Lost    NoteType = "lost"    // the field is not in the result
	Unknown NoteType = "unknown" // the field is kept, but the old version does not define it
	Check   NoteType = "check"   // a guess was made, or something nearby needs an edit by hand
)

// A conversion works on one document of a file.
type conversion struct {
	file *File
	doc  *yamledit.Document
}

func (c conversion) note(kind NoteType, at *yaml.Node, field, message string) {
	c.file.Notes = append(c.file.Notes, Note{Type: kind, Line: c.doc.Line(at), Field: field, Message: message})
}

func (c conversion) errorf(at *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", c.doc.Line(at), fmt.Sprintf(format, args...))
}

// convert fills in the file's result. Documents that cannot concern it are not even parsed, so they may be anything.
func (f *File) convert() error {
	var result strings.Builder
	line := 1
	for _, text := range yamledit.Split(f.original) {
		converted := text
		if mayBeOld(text) {
			var err error
			if converted, err = f.convertDocument(text, line); err != nil {
				return err
			}
		}
		result.WriteString(converted)
		line += strings.Count(text, "\n")
	}
	f.Text = result.String()
	slices.SortStableFunc(f.Notes, func(a, b Note) int { return a.Line - b.Line })
	return nil
}

func mayBeOld(text string) bool {
	text = strings.ReplaceAll(text, `\/`, "/") // as some JSON encoders write it
	return strings.Contains(text, v1alpha1) || strings.Contains(text, api.KindCluster) &&
		(strings.Contains(text, v1beta1) || strings.Contains(text, "target:") || strings.Contains(text, "targets:"))
}

func (f *File) convertDocument(text string, line int) (string, error) {
	doc, err := yamledit.Parse(text, line)
	if err != nil {
		if !declaresOld(text) {
			return text, nil
		}
		return "", err
	}
	c, before, root := conversion{f, doc}, len(f.Objects), doc.Root()
	switch items := listItems(root.Value()); {
	case isOld(root.Value()):
		err = c.object(root.Value(), root.Mapping())
	case slices.ContainsFunc(items, isOld):
		list := root.Mapping().Get("items")
		for i := 0; i < len(items) && err == nil; i++ {
			if isOld(items[i]) {
				err = c.object(items[i], list.Item(i))
			}
		}
		if yamledit.String(root.Value(), "kind") == api.KindCluster+"List" {
			root.Mapping().Get("apiVersion").Set(v1beta2)
		}
	default:
		c.noteInlinePatches(root.Value())
	}
	if err != nil || len(f.Objects) == before {
		return text, err
	}
	if text, err = doc.Text(); err != nil {
		return "", c.errorf(root.Value(), "%v", err)
	}
	return text, nil
}

// declaresOld reports whether a document that cannot be parsed is, by its look, one that needs converting.
func declaresOld(text string) bool {
	if start := strings.TrimLeft(text, "- \t\r\n"); strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "{{") {
		return true
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "apiVersion") && (strings.Contains(line, v1alpha1) || strings.Contains(line, v1beta1)) || strings.HasPrefix(line, "items:") {
			return true
		}
	}
	return false
}

func listItems(object *yaml.Node) []*yaml.Node {
	if kind := yamledit.String(object, "kind"); kind == "List" || kind == api.KindCluster+"List" {
		return yamledit.List(object, "items")
	}
	return nil
}

func isOld(object *yaml.Node) bool {
	kind, version := yamledit.String(object, "kind"), yamledit.String(object, "apiVersion")
	return version == v1alpha1 && schemas()[kind] != nil || version == v1beta1 && kind == api.KindCluster
}

func (c conversion) object(node *yaml.Node, object *yamledit.Mapping) error {
	kind, from, to := yamledit.String(node, "kind"), yamledit.String(node, "apiVersion"), v1beta1
	switch spec := yamledit.Lookup(node, "spec"); {
	case object == nil:
		return c.errorf(node, "this item is an alias; write it out")
	case yamledit.Lookup(node, "sops", "mac") != nil:
		return c.errorf(node, "SOPS has signed this document; decrypt it, convert it and encrypt it again")
	case !isMappingOrNull(spec):
		return c.errorf(spec, "spec is not written out, so its fields cannot be moved")
	}
	if from == v1alpha1 {
		if err := c.fromAlpha(kind, node, object); err != nil {
			return err
		}
	}
	for _, entry := range yamledit.Entries(node) {
		if name := yamledit.String(entry.Key); !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status", "$patch"}, name) {
			c.note(Unknown, entry.Key, name, keptUnknown)
		}
	}
	c.noteUnknown(yamledit.Lookup(node, "spec"), schemas()[kind], "spec", from == v1alpha1)
	if kind == api.KindCluster {
		if err := c.cluster(node, object); err != nil {
			return err
		}
		to = v1beta2
	}
	object.Get("apiVersion").Set(to)
	c.file.Objects = append(c.file.Objects, Object{
		Kind: kind, Name: yamledit.String(node, "metadata", "name"), Line: c.doc.Line(node),
		From: strings.TrimPrefix(from, api.Prefix), To: strings.TrimPrefix(to, api.Prefix),
	})
	return nil
}

func isMappingOrNull(node *yaml.Node) bool {
	return yamledit.IsNull(node) || node.Kind == yaml.MappingNode
}

// has reports whether the value at a path is there and not null.
func has(node *yaml.Node, path ...string) bool {
	return !yamledit.IsNull(yamledit.Lookup(node, path...))
}

// boolean reads a value as Kubernetes does, to which "yes" and "on" are true. An absent one is false.
func boolean(node *yaml.Node) (value, ok bool) {
	if yamledit.IsNull(node) {
		return false, true
	}
	ok = node.Style == 0 && node.Decode(&value) == nil
	return value, ok
}
