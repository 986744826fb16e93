package yamledit

import (
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const blanks = " \t\r\n"

// source finds the bytes of a node. The parser records only where one begins.
type source struct {
	text  string // ends in a line feed
	lines []int  // offset of each line
	// chars is the offset of each character, for the parser counts columns in those. It is nil for ASCII.
	chars []int
}

func newSource(text string) source {
	s := source{text: text, lines: []int{0}}
	for line := range strings.Lines(text) {
		s.lines = append(s.lines, s.lines[len(s.lines)-1]+len(line))
	}
	if utf8.RuneCountInString(text) != len(text) {
		for at := range text {
			s.chars = append(s.chars, at)
		}
	}
	return s
}

// line is the index of the line that holds an offset. A search keeps JSON on one long line fast.
func (s source) line(at int) int {
	next, _ := slices.BinarySearch(s.lines, min(at, len(s.text)-1)+1)
	return next - 1
}

func (s source) lineStart(at int) int { return s.lines[s.line(at)] }

func (s source) lineEnd(at int) int { return s.lines[s.line(at)+1] - 1 }

// margin is the white space that begins the line of an offset.
func (s source) margin(at int) string {
	line := s.text[s.lineStart(at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (s source) beginsLine(at int) bool { return s.lineStart(at)+len(s.margin(at)) == at }

// start is where a node begins, with its anchor and tag.
func (s source) start(node *yaml.Node) int {
	at := s.lines[min(node.Line, len(s.lines))-1]
	if s.chars == nil {
		return min(at+node.Column-1, len(s.text)-1)
	}
	first, _ := slices.BinarySearch(s.chars, at)
	return s.chars[min(first+node.Column, len(s.chars))-1]
}

// skip passes comments and any of the given characters.
func (s source) skip(at int, chars string) int {
	for at < len(s.text)-1 {
		switch c := s.text[at]; {
		case c == '#':
			at = s.lineEnd(at)
		case strings.IndexByte(chars, c) >= 0:
			at++
		default:
			return at
		}
	}
	return at
}

// afterProperties is where a node's anchor and tag end, or its start if it has neither.
func (s source) afterProperties(node *yaml.Node) int {
	at := s.start(node)
	for _, present := range []bool{node.Anchor != "", node.Style&yaml.TaggedStyle != 0} {
		if present {
			at = s.skip(at, blanks)
			at += strings.IndexAny(s.text[at:], blanks+",]}")
		}
	}
	return at
}

// content is where a node begins, without its anchor and tag.
func (s source) content(node *yaml.Node) int { return s.skip(s.afterProperties(node), blanks) }

// end is the offset just past a node.
func (s source) end(node *yaml.Node) int {
	switch node.Kind {
	case yaml.AliasNode:
		return s.start(node) + len("*") + len(node.Value)
	case yaml.ScalarNode:
		_, end := s.scalar(node)
		return end
	}
	open := s.content(node)
	if len(node.Content) == 0 {
		return s.skip(open+1, blanks) + 1
	}
	end := s.end(node.Content[len(node.Content)-1])
	// [a: b] holds a flow mapping that has no braces.
	if node.Style&yaml.FlowStyle == 0 || s.start(node.Content[0]) == open {
		return end
	}
	return s.skip(end, blanks+",") + 1
}

// scalar returns the range in which "#" is part of the value.
func (s source) scalar(node *yaml.Node) (from, to int) {
	from = s.content(node)
	switch {
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		quote := s.text[from]
		for to = from + 1; to < len(s.text)-1; to++ {
			if c := s.text[to]; quote == '"' && c == '\\' || quote == '\'' && c == quote && s.text[to+1] == quote {
				to++
			} else if c == quote {
				break
			}
		}
		return from, min(to+1, len(s.text)-1)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		from = s.lineEnd(from)
		to = s.lineEnd(s.match(from, node.Value))
		// "|+" keeps the empty lines that follow.
		for range strings.Count(node.Value[len(strings.TrimRight(node.Value, blanks)):], "\n") - 1 {
			to = s.lineEnd(to + 1)
		}
		return from, to
	case node.Value == "":
		return s.afterProperties(node), s.afterProperties(node)
	}
	return from, s.match(from, node.Value)
}

// match passes the text of an unquoted value, which differs from its source only in white space.
func (s source) match(at int, value string) int {
	for word := range strings.FieldsSeq(value) {
		if i := strings.Index(s.text[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

// comments lists the comments of a range that holds the given node, or no node if that is nil.
func (s source) comments(node *yaml.Node, from, to int) (found []string) {
	if !strings.Contains(s.text[from:to], "#") {
		return nil
	}
	if node != nil {
		walk(node, func(n *yaml.Node) {
			if n.Kind != yaml.ScalarNode || n.Value == "" {
				return
			}
			if start, end := s.scalar(n); start >= from && end <= to {
				found, from = append(found, commentsIn(s.text[from:start])...), end
			}
		})
	}
	return append(found, commentsIn(s.text[from:to])...)
}

// commentsIn lists the comments of text that holds no scalar.
func commentsIn(text string) (found []string) {
	for line := range strings.Lines(text) {
		if i := strings.IndexByte(line, '#'); i >= 0 {
			found = append(found, strings.TrimRight(line[i:], blanks))
		}
	}
	return found
}

// commentsBelow passes the rest of a line, and the comment lines below it that are indented further than indent.
func (s source) commentsBelow(at int, indent string) int {
	end := s.lineEnd(at)
	for at = end + 1; at < len(s.text); at = s.lineEnd(at) + 1 {
		margin := s.margin(at)
		if c := s.text[at+len(margin)]; c == '#' && len(margin) > len(indent) {
			end = s.lineEnd(at)
		} else if c != '\n' {
			break
		}
	}
	return end
}

// commentsAbove returns where the run of comment lines and empty lines above the line of an offset begins.
func (s source) commentsAbove(at int) int {
	for at = s.lineStart(at); at > 0; {
		above := s.lineStart(at - 1)
		if c := s.text[above+len(s.margin(above))]; c != '#' && c != '\n' {
			break
		}
		at = above
	}
	return at
}
