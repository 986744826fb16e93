package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entry is a key of a mapping with its value.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists a mapping as a decoder sees it: through aliases, and with what "<<" merges in.
func Entries(mapping *yaml.Node) []Entry {
	entries := written(mapping)
	for i := range entries {
		entries[i].Value = resolve(entries[i].Value)
	}
	return entries
}

// written is Entries with each value as it is written, which may be an alias.
func written(mapping *yaml.Node) []Entry {
	if mapping = resolve(mapping); mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	var entries, merged []Entry
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != mergeTag {
			entries = append(entries, Entry{pair[0], pair[1]})
			continue
		}
		for _, from := range mergeSources(pair[1]) {
			merged = append(merged, written(from)...)
		}
	}
	for _, entry := range merged {
		if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Key.Value == entry.Key.Value }) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Lookup follows a path of keys from a node. It returns nil if one is absent.
func Lookup(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		entries := Entries(node)
		i := slices.IndexFunc(entries, func(e Entry) bool { return unescaped(e.Key.Value) == name })
		if i < 0 {
			return nil
		}
		node = entries[i].Value
	}
	return node
}

// unescaped reads JSON's "\/".
func unescaped(text string) string { return strings.ReplaceAll(text, escape+"/", "/") }

// String is the text of the scalar at a path, and empty for anything else.
func String(node *yaml.Node, path ...string) string {
	if node = resolve(Lookup(node, path...)); IsNull(node) {
		return ""
	}
	return unmask(unescaped(node.Value))
}

// List returns the items of the sequence at a path.
func List(node *yaml.Node, path ...string) []*yaml.Node {
	if node = Lookup(node, path...); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

// IsNull reports whether a value is absent or null.
func IsNull(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

const mergeTag = "!!merge"

func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// aliases lists the names of the anchors that a node refers to.
func aliases(node *yaml.Node) (names []string) {
	walk(node, func(n *yaml.Node) {
		if n.Kind == yaml.AliasNode {
			names = append(names, n.Value)
		}
	})
	return names
}
