// Package render writes results for people and for scripts. Whatever came from
// a cluster or a file reaches the terminal as text, never as control codes.
package render

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"

	"github.com/fatih/color"
)

// Printer writes text to one stream.
type Printer struct {
	Out   io.Writer
	Color bool
	// Wide asks for the extra columns of -o wide.
	Wide bool
	// Width is where prose wraps; zero, as in a pipe, keeps each message on one line.
	Width int
	// Aim is added to the commands in lines and items.
	Aim Aim
}

// Styled is text with a colour. The colour never carries meaning alone.
type Styled struct {
	text  string
	style color.Attribute
}

// Good marks what is as it should be.
func Good(text string) Styled { return Styled{text, color.FgGreen} }

// Warn marks what needs attention.
func Warn(text string) Styled { return Styled{text, color.FgYellow} }

// Bad marks what is broken.
func Bad(text string) Styled { return Styled{text, color.FgRed} }

// Bold marks a heading.
func Bold(text string) Styled { return Styled{text, color.Bold} }

// Faint marks what matters less.
func Faint(text string) Styled { return Styled{text, color.Faint} }

// Verbatim is someone else's text, in which a command is not ours to aim.
func Verbatim(text string) Styled { return Styled{text: text} }

// Line writes a formatted line. Every text argument is escaped and kept to one line.
func (p *Printer) Line(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = p.Aim.Text(text)
		}
		safe[i] = p.escape(arg)
	}
	_, _ = fmt.Fprintf(p.Out, format+"\n", safe...)
}

// Blank writes an empty line.
func (p *Printer) Blank() { p.Line("") }

// Item writes a marked sentence, wrapped on a terminal, and below it what to do about it.
func (p *Printer) Item(mark Styled, message string, remedies ...string) {
	indent := strings.Repeat(" ", len([]rune(mark.text)))
	for i, line := range wrap(Escape(p.Aim.Text(message)), p.Width-len(indent)-1) {
		if i > 0 {
			mark = Styled{text: indent}
		}
		p.Line("%s %s", mark, Verbatim(line))
	}
	for _, remedy := range remedies {
		if remedy != "" {
			p.Advice(indent+" → ", remedy)
		}
	}
}

// Advice writes prose that may end in a command. If that is too long for the terminal, the prose is
// wrapped and the command gets a line of its own. A command is never broken, so that it can be copied.
func (p *Printer) Advice(mark, text string) {
	text = Escape(p.Aim.Text(text))
	indent := strings.Repeat(" ", len([]rune(mark)))
	lines, room := []string{text}, p.Width-len(indent)
	prose, command, found := strings.Cut(text, ": kubectl ")
	if p.Width > 0 && len([]rune(text)) > room && !strings.Contains(prose, "kubectl ") && !strings.ContainsAny(prose, "{|") {
		if lines = wrap(prose, room); found {
			lines = append(wrap(prose+":", room), "kubectl "+command)
		}
	}
	for _, line := range lines {
		p.Line("%s%s", mark, Styled{text: line})
		mark = indent
	}
}

func (p *Printer) escape(arg any) any {
	switch value := arg.(type) {
	case Styled:
		if !p.Color || value.style == color.Reset {
			return Escape(value.text)
		}
		paint := color.New(value.style)
		paint.EnableColor()
		return paint.Sprint(Escape(value.text))
	case error, fmt.Stringer, []string:
		return Escape(fmt.Sprint(value))
	}
	if value := reflect.ValueOf(arg); value.Kind() == reflect.String {
		return Escape(value.String())
	}
	return arg
}

// Escape makes text safe for one line of a terminal.
func Escape(text string) string {
	if !strings.ContainsFunc(text, unsafeRune) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			b.WriteByte(' ')
		case r < 0x100 && unsafeRune(r):
			fmt.Fprintf(&b, `\x%02x`, r)
		case unsafeRune(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unsafeRune(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' '
	}
	return r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func wrap(text string, width int) []string {
	if width < 20 {
		return []string{text}
	}
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case len([]rune(*last+word)) < width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// Facts writes short facts side by side, and on a terminal breaks the line between two of them.
func (p *Printer) Facts(facts ...string) {
	line := ""
	for _, fact := range facts {
		switch {
		case line == "":
			line = fact
		case p.Width > 0 && len([]rune(line+" · "+fact)) > p.Width:
			p.Line("%s", Faint(line))
			line = fact
		default:
			line += " · " + fact
		}
	}
	p.Line("%s", Faint(line))
}
