package yamledit

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A layout is the way a mapping sets out its fields.
type layout int

const (
	block     layout = iota
	flowLines        // in braces, a field on each line
	flowLine         // in braces, on one line
)

// splice returns the field's source with the edits inside it.
func (f *Field) splice() string {
	d := f.doc
	if f.scalar != nil {
		quote := map[yaml.Style]string{yaml.SingleQuotedStyle: `'`, yaml.DoubleQuotedStyle: `"`}[f.scalar.Style]
		return d.text[f.from:d.content(f.value)] + quote + f.scalar.Value + quote + d.text[d.end(f.value):f.to]
	}
	var text strings.Builder
	at := f.from
	for _, m := range f.opened {
		text.WriteString(d.text[at:max(at, m.from)])
		text.WriteString(m.printInPlace())
		at = min(m.to, f.to)
	}
	return text.String() + d.text[at:f.to]
}

func (m *Mapping) printInPlace() string {
	d := m.doc
	switch source := d.text[m.from:m.to]; {
	case m.flow && strings.Contains(source, "\n"):
		return m.printFlow(flowLines, m.indent, d.margin(m.from))
	case m.flow && strings.HasPrefix(source, "{ "):
		text := m.printFlow(flowLine, "", "")
		return "{ " + text[1:len(text)-1] + " }"
	case m.flow:
		return m.printFlow(flowLine, "", "")
	}
	text := m.printBlock(m.indent, strings.HasPrefix(d.text[m.from:], "\n"))
	if len(m.Fields()) == 0 {
		text = strings.TrimPrefix(text+"\n", "\n") + m.indent + "{}"
	}
	if m.from != d.lineStart(m.from) { // after the dash of a list item
		return strings.TrimLeft(text, " ")
	}
	return text
}

// printBlock leaves out the final line feed.
func (m *Mapping) printBlock(indent string, spaced bool) string {
	var text strings.Builder
	for _, f := range m.ordered() {
		text.WriteString(f.printAbove(indent))
		if !f.removed {
			text.WriteString(indent + f.print(block, indent) + "\n")
		}
	}
	if spaced {
		return strings.TrimSuffix(text.String(), "\n")
	}
	return strings.TrimSuffix(strings.TrimLeft(text.String(), "\n"), "\n")
}

func (m *Mapping) printFlow(style layout, indent, closing string) string {
	var text strings.Builder
	left := len(m.Fields())
	for _, f := range m.ordered() {
		if style == flowLines {
			text.WriteString(f.printAbove(indent))
		}
		if f.removed {
			continue
		}
		comma := ","
		if left--; left == 0 {
			comma = ""
		}
		if style == flowLines {
			text.WriteString(indent + f.print(style, indent) + comma + f.after + "\n")
		} else {
			text.WriteString(f.print(style, indent) + comma + " ")
		}
	}
	if style == flowLine || text.Len() == 0 {
		return "{" + strings.TrimSuffix(text.String(), " ") + "}"
	}
	return "{\n" + text.String() + closing + "}"
}

func (f *Field) printAbove(indent string) string {
	if f.removed && !strings.Contains(f.above, "#") {
		return ""
	}
	return reindent("\n"+f.above, f.indent, indent)[1:]
}

// print gives the key and the value. In braces the caller adds the comma and f.after.
func (f *Field) print(style layout, indent string) string {
	key, after := f.key, ""
	if key == "" {
		if key = f.name; f.doc.json {
			key = strconv.Quote(key)
		}
	}
	if key += ":"; f.anchor != "" {
		key += " &" + f.anchor
	}
	if style == block {
		after = f.after
	}
	switch {
	case f.group != nil && style != block:
		return key + " " + f.group.printFlow(style, indent+f.group.step, indent)
	case f.group != nil:
		if len(f.group.Fields()) == 0 {
			key += " {}"
		}
		fields := f.group.printBlock(indent+f.group.step, false)
		return key + after + strings.TrimSuffix("\n"+fields, "\n") + reindent(f.below, f.indent, indent)
	case f.added:
		return key + reindent(f.doc.encode(f.value, style), "", indent)
	}
	value := reindent(f.splice(), f.indent, indent)
	if !f.doc.json && value != "" && !strings.ContainsAny(value[:1], blanks) { // {"a":1}
		value = " " + value
	}
	return key + value + after
}

// reindent moves every line but the first from one indentation to another.
func reindent(text, from, to string) string {
	if from == to {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if rest, ok := strings.CutPrefix(line, from); ok && i > 0 && line != "" {
			lines[i] = to + rest
		}
	}
	return strings.Join(lines, "\n")
}

// encode spells a value that was read from JSON, as it follows a colon.
func (d *Document) encode(value *yaml.Node, style layout) string {
	walk(value, func(n *yaml.Node) {
		switch {
		case n.Kind != yaml.ScalarNode && style == block:
			n.Style = 0
		case n.Kind == yaml.ScalarNode && !d.json && isWord(n):
			n.Style = 0
		}
	})
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(len(d.step))
	// Writing a tree to memory cannot fail, and Text checks the result.
	_ = encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "k"}, value}})
	return strings.TrimSuffix(strings.TrimPrefix(text.String(), "k:"), "\n")
}

// isWord reports whether a string can do without quotes. Kubernetes reads YAML 1.1, where "no" and "on" cannot.
func isWord(node *yaml.Node) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return strings.ContainsAny(node.Value, letters) && strings.Trim(node.Value, letters+"0123456789_./-") == "" && node.Decode(new(bool)) != nil
}

// ordered keeps the fields in order, except that one with an alias waits for the one that holds its anchor.
func (m *Mapping) ordered() []*Field {
	if !m.doc.aliased {
		return m.fields
	}
	uses, holder := map[*Field][]string{}, map[string]*Field{}
	for _, f := range m.Fields() {
		meaning := f.meaning()
		uses[f] = aliases(meaning)
		walk(meaning, func(n *yaml.Node) {
			if n.Anchor != "" && holder[n.Anchor] == nil {
				holder[n.Anchor] = f
			}
		})
	}
	var ordered []*Field
	for waiting := slices.Clone(m.fields); len(waiting) > 0; {
		// With none ready there is a cycle, which Text reports.
		next := max(0, slices.IndexFunc(waiting, func(f *Field) bool {
			return !slices.ContainsFunc(uses[f], func(name string) bool { return holder[name] != f && slices.Contains(waiting, holder[name]) })
		}))
		ordered = append(ordered, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered
}

// meaning builds the value that the edits intend, without going through text. Aliases keep their original targets.
func (f *Field) meaning() *yaml.Node {
	switch {
	case f.scalar != nil:
		return f.scalar
	case f.group != nil:
		node := f.group.meaning()
		node.Anchor = f.anchor
		return node
	case len(f.opened) == 0:
		return f.value
	case f.value.Kind == yaml.MappingNode:
		return f.opened[0].meaning()
	}
	list, opened := *f.value, f.opened
	list.Content = slices.Clone(list.Content)
	for i, item := range list.Content {
		if len(opened) > 0 && opened[0].node == item {
			list.Content[i], opened = opened[0].meaning(), opened[1:]
		}
	}
	return &list
}

func (m *Mapping) meaning() *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	if m.node != nil {
		node.Anchor = m.node.Anchor
	}
	for _, f := range m.Fields() {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: f.name}, f.meaning())
	}
	return node
}
