package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// Result is what a command has to say. Its JSON form is the struct itself.
type Result interface {
	Text(*Printer)
}

const resultVersion = "kubectl-garage/v1"

// Header versions a result's JSON form.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Kind returns the header for a kind of result.
func Kind(kind string) Header { return Header{APIVersion: resultVersion, Kind: kind} }

// JSON writes a value as indented JSON.
func JSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(escapedJSON{out})
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// escapedJSON escapes the control codes that JSON lets pass. The encoder writes a whole value at once.
type escapedJSON struct{ out io.Writer }

func (e escapedJSON) Write(text []byte) (int, error) {
	for rest := text; ; {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r >= unicode.MaxASCII && unsafeRune(r) })
		if i < 0 {
			_, err := e.out.Write(rest)
			return len(text), err
		}
		r, size := utf8.DecodeRune(rest[i:])
		if _, err := fmt.Fprintf(e.out, `%s\u%04x`, rest[:i], r); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}

// YAML writes a value as one YAML document.
func YAML(out io.Writer, value any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}
