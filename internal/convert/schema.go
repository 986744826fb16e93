package convert

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
)

// A schema names the fields of an object or of a list's items. An empty one takes anything.
type schema map[string]schema

//go:embed fields.yaml
var fieldsYAML []byte

// schemas gives the fields of each kind's spec in v1beta1.
var schemas = sync.OnceValue(func() (byKind schema) {
	if err := yaml.Unmarshal(fieldsYAML, &byKind); err != nil {
		panic(err)
	}
	return byKind
})

const keptUnknown = "v1beta1 has no such field; it is kept as written"

func (c conversion) noteUnknown(node *yaml.Node, known schema, path string, alpha bool) {
	if len(known) == 0 {
		return
	}
	for i, item := range yamledit.List(node) {
		c.noteUnknown(item, known, fmt.Sprintf("%s[%d]", path, i), alpha)
	}
	for _, entry := range yamledit.Entries(node) {
		name := yamledit.String(entry.Key)
		inner, ok := known[name]
		switch field := path + "." + name; {
		case ok:
			c.noteUnknown(entry.Value, inner, field, alpha)
		case strings.HasPrefix(name, "$"), alpha && isAlphaField(field): // $patch is for Kustomize
		default:
			c.note(Unknown, entry.Key, field, keptUnknown)
		}
	}
}
