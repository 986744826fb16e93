// Package yamledit moves, renames and removes keys in a YAML or JSON document and leaves every other byte as its
// author wrote it. Each result is read back and compared with what the edits should mean.
package yamledit

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Document is one YAML document that is open for editing.
type Document struct {
	source
	root *Field
	// firstLine is the line of its file on which the document begins.
	firstLine int
	// step is one level of indentation.
	step string
	// json says that new keys and strings need double quotes.
	json bool
	// aliased says that the order of keys may matter.
	aliased bool
	// restore gives the text its original line endings back.
	restore func(string) string
}

// Split cuts a stream before each "---" and after each "...". Joining the pieces gives the stream back.
func Split(stream string) []string {
	var pieces []string
	start, at := 0, 0
	for at < len(stream) {
		line := stream[at:]
		if end := strings.IndexAny(line, "\r\n"); end >= 0 {
			line = line[:end+1]
		}
		if isMarker(line, "---") && at > start {
			pieces, start = append(pieces, stream[start:at]), at
		}
		if at += len(line); isMarker(line, "...") {
			pieces, start = append(pieces, stream[start:at]), at
		}
	}
	return append(pieces, stream[start:])
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], blanks))
}

var lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`line \d+`) })

// Parse reads one piece from Split, which begins on line firstLine of its file. Placeholders such as ${VAR} and
// {{ .Value }} count as plain text wherever they stand.
func Parse(text string, firstLine int) (*Document, error) {
	if unmask(text) != text || strings.Contains(text, "\uFEFF") {
		return nil, errors.New("not plain text: it holds a stray byte order mark or a Unicode noncharacter")
	}
	text, restore := unixLines(text)
	text = mask(text)
	d := &Document{source: newSource(text), firstLine: firstLine, restore: restore, step: "  "}
	node, _, err := decode(text)
	if err != nil {
		message := strings.Join(strings.Fields(strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())), " ")
		message = lineNumber().ReplaceAllStringFunc(message, func(line string) string {
			n, _ := strconv.Atoi(line[len("line "):])
			return fmt.Sprint("line ", n+firstLine-1)
		})
		if at := templateLine().FindStringIndex(text); at != nil {
			return nil, fmt.Errorf("line %d: a template builds the structure here, so this is not YAML until it is rendered", firstLine+strings.Count(text[:at[1]], "\n"))
		}
		return nil, fmt.Errorf("not valid YAML: %s", unmask(message))
	}
	d.root, d.aliased = &Field{doc: d, value: node, to: len(text)}, len(aliases(node)) > 0
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 {
		d.json = node.Style == yaml.FlowStyle && node.Content[0].Style == yaml.DoubleQuotedStyle
		for _, inner := range node.Content {
			if inner.Kind == yaml.MappingNode && len(inner.Content) > 0 && d.beginsLine(d.start(inner.Content[0])) {
				if step := strings.TrimPrefix(d.margin(d.start(inner.Content[0])), d.margin(d.start(node.Content[0]))); step != "" {
					d.step = step
				}
			}
		}
	}
	return d, nil
}

// decode also builds the value, because only that rejects repeated keys and aliases that expand without bound.
func decode(text string) (node *yaml.Node, value any, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return &document, nil, err
	}
	err = document.Decode(&value)
	return document.Content[0], value, err
}

func unixLines(text string) (string, func(string) string) {
	ending := "\n"
	if crlf := strings.Count(text, "\r\n"); 2*crlf > strings.Count(text, "\n") {
		ending = "\r\n"
	} else if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		ending = "\r"
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	final := strings.HasSuffix(text, "\n")
	if !final {
		text += "\n"
	}
	return text, func(edited string) string {
		if !final {
			edited = strings.TrimSuffix(edited, "\n")
		}
		return strings.ReplaceAll(edited, "\n", ending)
	}
}

// Root is the whole document.
func (d *Document) Root() *Field { return d.root }

// Line is the line of the file on which a node of this document begins.
func (d *Document) Line(node *yaml.Node) int { return d.firstLine + node.Line - 1 }

// Text returns the edited document, after checking that it means what the edits intend and kept every comment.
func (d *Document) Text() (string, error) {
	text := d.root.splice()
	var want any
	if err := d.root.meaning().Decode(&want); err != nil {
		return "", err
	}
	node, got, err := decode(text)
	if err != nil || !reflect.DeepEqual(got, want) {
		if d.aliased {
			return "", errors.New("an anchor is shared between a part that must change and one that must not; write the aliases out")
		}
		return "", errors.New("cannot edit this layout without changing its meaning; reformat the document")
	}
	kept := map[string]int{}
	for _, comment := range newSource(text).comments(node, 0, len(text)) {
		kept[comment]++
	}
	for _, comment := range d.comments(d.root.value, 0, len(d.text)) {
		if kept[comment]--; kept[comment] < 0 {
			return "", fmt.Errorf("cannot edit this layout without losing the comment %q; move it", unmask(comment))
		}
	}
	return d.restore(unmask(text)), nil
}

// Entry is a key of a mapping with its value.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists a mapping as a decoder sees it: through aliases, and with what "<<" merges in.
func Entries(mapping *yaml.Node) []Entry {
	if mapping = resolve(mapping); mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	var entries, merged []Entry
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Tag != mergeTag {
			entries = append(entries, Entry{pair[0], resolve(pair[1])})
			continue
		}
		for _, from := range mergeSources(pair[1]) {
			merged = append(merged, Entries(from)...)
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
