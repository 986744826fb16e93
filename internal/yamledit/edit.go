package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Field is one key of a mapping with its value and its comments. It can move to another mapping of its document.
type Field struct {
	doc  *Document
	name string
	line int
	key  string // as written; empty for a new or renamed key
	// value is the original, or for a new field one that has no source.
	value *yaml.Node
	added bool

	indent   string // of the key in the source
	above    string // whole lines: comments and empty ones
	from, to int    // the source after the colon; in a block, with the comments that close it
	after    string // a comment that ends the line and is not in that range

	scalar  *yaml.Node // replaces the value
	opened  []*Mapping // edited in place, in source order
	group   *Mapping   // replaces the value
	anchor  string     // of the group
	below   string     // comment lines that close the group
	removed bool       // only its comments remain
}

// Mapping is a mapping that is open for editing.
type Mapping struct {
	doc    *Document
	node   *yaml.Node
	fields []*Field

	from, to int
	indent   string
	flow     bool
	step     string // a group's indentation relative to its key
}

// Value is the field's value before any edit, with an alias resolved.
func (f *Field) Value() *yaml.Node { return resolve(f.value) }

// Name is the field's key.
func (f *Field) Name() string { return f.name }

// Line is the line of the file on which the key was written.
func (f *Field) Line() int { return f.line }

// Mapping opens the value for editing. An alias is written out, and any other value but a mapping is dropped.
func (f *Field) Mapping() *Mapping {
	switch {
	case f.group != nil, f.value.Kind != yaml.MappingNode:
		return f.Group()
	case len(f.opened) == 0:
		f.opened = []*Mapping{f.doc.open(f.value)}
	}
	return f.opened[0]
}

// Item opens a mapping in the field's list; items are opened in order. It is nil if the mapping is written elsewhere.
func (f *Field) Item(i int) *Mapping {
	if f.value.Kind != yaml.SequenceNode || f.value.Content[i].Kind != yaml.MappingNode {
		return nil
	}
	f.opened = append(f.opened, f.doc.open(f.value.Content[i]))
	return f.opened[len(f.opened)-1]
}

// Group is Mapping for a value that is to take in fields from around it: it adopts the style of its parent.
func (f *Field) Group() *Mapping {
	if f.group != nil {
		return f.group
	}
	d := f.doc
	f.group = &Mapping{doc: d, step: d.step}
	if f.value.Kind != yaml.MappingNode {
		f.group.fields = d.borrow(f.value)
		f.keepComments(d.comments(f.value, f.from, f.to))
		return f.group
	}
	m := d.open(f.value)
	f.group.fields, f.anchor = m.fields, f.value.Anchor
	comments := commentsIn(d.text[f.from:m.from])
	if m.flow {
		comments = append(comments, commentsIn(d.text[m.to:f.to])...)
	} else {
		f.group.step, f.below = strings.TrimPrefix(m.indent, f.indent), d.text[m.to:f.to]
	}
	f.keepComments(comments)
	return f.group
}

// keepComments puts the first comment after the key and the others above it.
func (f *Field) keepComments(comments []string) {
	for _, comment := range comments {
		if f.after == "" {
			f.after = " " + comment
		} else {
			f.above += f.indent + comment + "\n"
		}
	}
}

// Nest turns "key: value" into "key: {name: value}".
func (f *Field) Nest(name string) *Mapping {
	inner := *f
	inner.above = ""
	inner.Rename(name)
	f.after, f.group = "", &Mapping{doc: f.doc, step: f.doc.step, fields: []*Field{&inner}}
	return f.group
}

// InheritHeading takes over the comments above another field.
func (f *Field) InheritHeading(from *Field) {
	f.above, from.above = from.printAbove(f.indent)+f.above, ""
}

// Rename changes the key.
func (f *Field) Rename(name string) { f.name, f.key = name, "" }

// Set replaces a scalar with a word or a boolean, in the same quotes.
func (f *Field) Set(value any) {
	f.scalar = Scalar(fmt.Sprint(value))
	if _, isString := value.(string); isString {
		if f.scalar.Style = f.value.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle); f.doc.json {
			f.scalar.Style = yaml.DoubleQuotedStyle
		}
	}
}

// New makes a field for Insert, from a scalar or from parsed JSON. A nil value makes an empty Group.
func (m *Mapping) New(name string, value *yaml.Node) *Field {
	f := &Field{doc: m.doc, name: name, value: value, added: true}
	if value == nil {
		f.group = &Mapping{doc: m.doc, step: m.doc.step}
	}
	return f
}

// Fields lists the fields in order. What "<<" merges in appears only after Get has asked for one of its keys.
func (m *Mapping) Fields() []*Field {
	return slices.DeleteFunc(slices.Clone(m.fields), func(f *Field) bool { return f.removed })
}

// Get finds a field, or returns nil. If "<<" merges that key in, the merge is written out first.
func (m *Mapping) Get(name string) *Field {
	merge := m.find("<<")
	if merge != nil && slices.ContainsFunc(mergeSources(merge.value), func(n *yaml.Node) bool { return Lookup(n, name) != nil }) {
		m.Remove(merge)
		for _, from := range mergeSources(merge.value) {
			m.Insert(merge, slices.DeleteFunc(m.doc.borrow(from), func(f *Field) bool { return m.find(f.name) != nil })...)
		}
	}
	return m.find(name)
}

func (m *Mapping) find(name string) *Field {
	for _, f := range m.fields {
		if unescaped(f.name) == name && !f.removed {
			return f
		}
	}
	return nil
}

// Insert adds fields before another, or at the end if that is nil.
func (m *Mapping) Insert(before *Field, fields ...*Field) {
	i := slices.Index(m.fields, before)
	if i < 0 {
		i = len(m.fields)
	}
	m.fields = slices.Insert(m.fields, i, fields...)
}

// Take lifts a field out with its comments, for Insert.
func (m *Mapping) Take(f *Field) *Field {
	m.fields = slices.DeleteFunc(m.fields, func(other *Field) bool { return other == f })
	return f
}

// Remove deletes a field and leaves its comments in its place.
func (m *Mapping) Remove(f *Field) {
	comments := commentsIn(f.after)
	if f.group != nil {
		for _, inner := range f.group.Fields() {
			f.group.Remove(inner)
		}
		for _, inner := range f.group.fields {
			comments = append(comments, commentsIn(inner.above)...)
		}
		comments = append(comments, commentsIn(f.below)...)
	} else {
		comments = append(comments, f.doc.comments(f.value, f.from, f.to)...)
	}
	for _, comment := range comments {
		f.above += f.indent + comment + "\n"
	}
	f.removed = true
}

// open splits the source of a mapping into fields.
func (d *Document) open(node *yaml.Node) *Mapping {
	m := &Mapping{doc: d, node: node, flow: node.Style&yaml.FlowStyle != 0}
	if m.flow {
		m.openFlow()
		return m
	}
	first := d.start(node.Content[0])
	if m.from, m.indent = first, strings.Repeat(" ", node.Content[0].Column-1); d.beginsLine(first) {
		m.from = d.commentsAbove(first)
	}
	next := m.from
	for pair := range slices.Chunk(node.Content, 2) {
		f := d.field(pair[0], pair[1])
		f.indent, f.to = m.indent, d.commentsBelow(f.to, m.indent)
		f.above = d.text[next:max(next, d.lineStart(d.start(pair[0])))]
		m.fields, m.to, next = append(m.fields, f), f.to, f.to+1
	}
	return m
}

func (m *Mapping) openFlow() {
	d := m.doc
	m.from, m.to = d.content(m.node), d.end(m.node)
	m.indent = d.margin(m.from) + d.step
	next := m.from + 1
	// The comments between two fields: the one on the first line stays with the earlier field.
	between := func(end int, f *Field) {
		gap := d.text[min(next, end):end]
		if line, rest, _ := strings.Cut(gap, "\n"); len(m.fields) > 0 && strings.Contains(line, "#") {
			m.fields[len(m.fields)-1].after, gap = " "+commentsIn(line)[0], rest
		}
		for _, comment := range commentsIn(gap) {
			f.above += f.indent + comment + "\n"
		}
		m.fields = append(m.fields, f)
	}
	for pair := range slices.Chunk(m.node.Content, 2) {
		f, start := d.field(pair[0], pair[1]), d.start(pair[0])
		if f.indent = d.margin(start); d.beginsLine(start) {
			m.indent = f.indent
		}
		between(start, f)
		next = f.to
	}
	between(m.to, &Field{doc: d, removed: true, indent: m.indent})
}

func (d *Document) field(key, value *yaml.Node) *Field {
	start, end := d.start(key), d.end(key)
	f := &Field{doc: d, name: key.Value, line: d.Line(key), value: value, key: d.text[start:end], from: end, to: end}
	if colon := d.skip(end, " \t"); d.text[colon] == ':' {
		f.key, f.from, f.to = d.text[start:colon], colon+1, colon+1
	}
	if value.Kind != yaml.ScalarNode || value.Value != "" || value.Style != 0 || value.Anchor != "" {
		f.to = max(f.from, d.end(value))
	}
	return f
}

// borrow copies the fields of a mapping that is written elsewhere, where their comments stay.
func (d *Document) borrow(node *yaml.Node) (fields []*Field) {
	for _, entry := range written(node) {
		f := d.field(entry.Key, entry.Value)
		f.indent = d.margin(d.start(entry.Key))
		fields = append(fields, f)
	}
	return fields
}

// Scalar makes an unquoted value for New.
func Scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: mask(text)} }
