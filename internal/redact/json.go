package redact

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// LearnJSON is Learn for an encoded value.
func (r *Redactor) LearnJSON(raw []byte) error {
	tree, err := decode(raw)
	r.Learn(tree)
	return err
}

// JSON is Object for an encoded value.
func (r *Redactor) JSON(raw []byte) (jsontext.Value, error) {
	tree, err := decode(raw)
	if err != nil {
		return nil, err
	}
	return json.Marshal(r.Object(tree), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// isInert knows the fields that hold only field names, schemas and public certificates.
func isInert(field string) bool {
	return field == "fieldsV1" || field == "openAPIV3Schema" || field == "caBundle"
}

// decode leaves encoded what holds no secret: the inert fields, which are most of the bytes, and
// numbers, which a float64 would round.
func decode(raw []byte) (any, error) {
	return decodeValue(jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true)), "")
}

func decodeValue(d *jsontext.Decoder, field string) (any, error) {
	kind := d.PeekKind()
	if isInert(field) || kind != '{' && kind != '[' && kind != '"' {
		value, err := d.ReadValue()
		return value.Clone(), err
	}
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	var value any
	switch kind {
	case '"':
		return token.String(), nil
	case '{':
		object := map[string]any{}
		for value = object; d.PeekKind() != '}'; {
			if token, err = d.ReadToken(); err != nil {
				return nil, err
			}
			name := token.String()
			if object[name], err = decodeValue(d, name); err != nil {
				return nil, err
			}
		}
	default:
		var list []any
		for d.PeekKind() != ']' {
			item, err := decodeValue(d, "")
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		value = list
	}
	_, err = d.ReadToken()
	return value, err
}
