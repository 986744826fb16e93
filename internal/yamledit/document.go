// Package yamledit moves, renames and removes keys in a YAML or JSON document and leaves every other byte as its
// author wrote it. Each result is read back and compared with what the edits should mean.
package yamledit

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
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
