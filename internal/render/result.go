package render

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"
)

// Result is what a command has to say. Its JSON form is the struct itself.
type Result interface {
	Text(*Printer)
}

// Header versions a result's JSON form.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// Kind returns the header for a kind of result.
func Kind(kind string) Header { return Header{APIVersion: "kubectl-garage/v1", Kind: kind} }

// JSON writes a value as indented JSON.
func JSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// YAML writes a value as one YAML document.
func YAML(out io.Writer, value any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}
