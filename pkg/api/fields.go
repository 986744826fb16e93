package api

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
	"strings"
)

// Field is one value in an object's spec. It may be a secret.
type Field struct {
	// Path is as kubectl writes it: spec.remoteClusters[0].zone.
	Path, Value string
	// shape is Path with no indexes, and with a dot at each end.
	shape string
}

// Fields are all the values in a spec. They let tables of rules name fields, also those of newer
// operators, that the structs of this package lack.
type Fields []Field

// SpecFields lists the values in an object's spec, leaving out nulls and empty maps and lists.
func SpecFields(object []byte) Fields {
	var fields Fields
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return fields
		}
		depth := decoder.StackDepth()
		switch container, length := decoder.StackIndex(depth); {
		case container == '{' && length%2 == 1 && token.Kind() == '"': // a name
			if depth == 1 && token.String() != "spec" {
				_ = decoder.SkipValue() // the next read meets the same error
			}
		case strings.ContainsRune(`"0tf`, rune(token.Kind())):
			fields = append(fields, fieldAt(decoder, token.String()))
		}
	}
}

func fieldAt(decoder *jsontext.Decoder, value string) Field {
	field, level := Field{Value: value, shape: "."}, 0
	for name := range decoder.StackPointer().Tokens() {
		level++
		if container, _ := decoder.StackIndex(level); container == '[' {
			field.Path += "[" + name + "]"
		} else {
			field.Path, field.shape = field.Path+"."+name, field.shape+name+"."
		}
	}
	field.Path = strings.TrimPrefix(field.Path, ".")
	return field
}

// Set returns the fields at or below a dotted path with no indexes, which may begin at any depth.
// "path=value" asks for one value. Otherwise false and empty values count as not set.
func (fields Fields) Set(pattern string) Fields {
	path, want, exact := strings.Cut(pattern, "=")
	path = "." + path + "."
	var found Fields
	for _, f := range fields {
		if strings.Contains(f.shape, path) && (exact && f.Value == want || !exact && f.Value != "" && f.Value != strconv.FormatBool(false)) {
			found = append(found, f)
		}
	}
	return found
}

// Value is the value at a whole path, or empty.
func (fields Fields) Value(path string) string {
	for _, f := range fields {
		if f.Path == path {
			return f.Value
		}
	}
	return ""
}

// Secrets lists the Secret entries that the spec refers to by a field named …SecretRef.
func (fields Fields) Secrets() []SecretKey {
	var refs []SecretKey
	for _, f := range fields {
		if strings.HasSuffix(f.Path, "SecretRef.name") {
			refs = append(refs, SecretKey{Name: f.Value, Key: fields.Value(strings.TrimSuffix(f.Path, "name") + "key")})
		}
	}
	return refs
}
