package render

import (
	"bytes"
	"io"
	"strings"
)

// Relay passes on another program's output. Close writes a last line that has no newline.
type Relay struct {
	Out io.Writer
	// Escape drops colours and shows other control codes as text, line by line.
	Escape  bool
	partial []byte
}

func (r *Relay) Write(data []byte) (int, error) {
	if !r.Escape {
		return r.Out.Write(data)
	}
	r.partial = append(r.partial, data...)
	whole := bytes.LastIndexByte(r.partial, '\n') + 1
	var text strings.Builder
	for line := range strings.Lines(string(r.partial[:whole])) {
		text.WriteString(Escape(StripColours(strings.TrimRight(line, "\r\n"))) + "\n")
	}
	r.partial = r.partial[whole:]
	_, err := io.WriteString(r.Out, text.String())
	return len(data), err
}

// Close implements io.Closer.
func (r *Relay) Close() (err error) {
	if len(r.partial) > 0 {
		_, err = r.Write([]byte{'\n'})
	}
	return err
}

// StripColours removes the colours that Garage writes even when no terminal is attached.
func StripColours(text string) string {
	const escape = "\x1b["
	before, after, found := strings.Cut(text, escape)
	if !found {
		return text
	}
	plain := append(make([]byte, 0, len(text)), before...)
	for part := range strings.SplitSeq(after, escape) {
		if rest, isColour := strings.CutPrefix(strings.TrimLeft(part, "0123456789;"), "m"); isColour {
			plain = append(plain, rest...)
		} else {
			plain = append(append(plain, escape...), part...)
		}
	}
	return string(plain)
}
