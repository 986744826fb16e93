package redact

import (
	"encoding/base64"
	"encoding/json/v2"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// operatorPrefix begins the operator's own labels and annotations. They name Secrets and hold digests, never a credential.
const operatorPrefix = api.Group + "/"

// visitor decides what becomes of each string of an object.
type visitor struct {
	// secret gets the strings that stand where secrets do, with the name they have there.
	secret func(name, value string) string
	// other gets the rest, with the name of their field.
	other func(field, value string) string
}

// Learn notes the secrets of a decoded JSON value, and the names and IDs that must stay readable.
func (r *Redactor) Learn(value any) {
	visitor{
		secret: func(name, value string) string {
			r.learnValue(name, value)
			return value
		},
		other: func(field, value string) string {
			if isIdentifierField(field) {
				r.public[value] = true
				if field == "name" || field == "namespace" {
					r.names[value] = true
				}
			} else if strings.HasSuffix(field, ".toml") {
				r.LearnText(value)
			}
			return value
		},
	}.walk("", value)
}

// Object returns a copy of a decoded JSON value with placeholders for its secrets.
func (r *Redactor) Object(value any) any {
	return visitor{
		secret: func(_, value string) string { return r.placeholder(value) },
		other: func(field, value string) string {
			if isIdentifierField(field) && len(value) >= minCredential {
				return r.replacer().Replace(value)
			}
			return r.Text(value)
		},
	}.walk("", value)
}

// isIdentifierField knows the fields of names, IDs and digests, in Kubernetes objects and in Garage's answers.
func isIdentifierField(field string) bool {
	switch field {
	case "name", "namespace", "secretName", "key", "id", "tokenDigest", "volumeHandle", "rpcFingerprint":
		return true
	}
	return strings.HasSuffix(field, "Id") || strings.HasSuffix(field, "Ids") || field == "managedBucketGrants" ||
		strings.HasPrefix(field, operatorPrefix)
}

func (v visitor) walk(field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return v.object(field, value)
	case []any:
		out := make([]any, len(value))
		flag := "" // the argument before this one, if this one is its value
		for i, item := range value {
			text, isText := item.(string)
			if isText && isCredentialName(flag) {
				out[i] = v.secret(flag, text)
			} else {
				out[i] = v.walk(field, item)
			}
			if flag = ""; strings.HasPrefix(text, "-") && !strings.Contains(text, "=") {
				flag = text
			}
		}
		return out
	case string:
		return v.text(field, value)
	}
	return value
}

func (v visitor) text(field, value string) string {
	// last-applied-configuration and the conversion payloads are whole objects inside an annotation.
	if start := strings.TrimSpace(value); field != api.AnnotationCredentialsSources && strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		var inner any
		if json.Unmarshal([]byte(value), &inner) == nil {
			encoded, _ := json.Marshal(v.walk("", inner), json.Deterministic(true)) // it was JSON a moment ago
			return string(encoded)
		}
		if strings.HasPrefix(strings.TrimLeft(start, "[{ \t\r\n"), `"`) {
			return v.secret(field, value) // cut off or mistyped, so its places cannot be found
		}
	}
	// Old operators show the start of an Admin token as its ID.
	if isCredentialName(field) && !isIdentifierField(field) && value != "" || field == "tokenId" && strings.HasSuffix(value, "...") {
		return v.secret(field, value)
	}
	return v.other(field, value)
}

func (v visitor) object(field string, object map[string]any) map[string]any {
	kind, _ := object["kind"].(string)
	name, _ := object["name"].(string)
	out := make(map[string]any, len(object))
	for key, value := range object {
		text, isText := value.(string)
		entries, isMap := value.(map[string]any)
		switch {
		case key == "value" && isText && text != "" && name != "" && field != "sysctls" && field != "options" && !isHarmlessVariable(name, text):
			out[key] = v.secret(name, text) // an environment variable or an HTTP header
		case isMap && (key == "binaryData" || key == "data" && kind == "Secret"):
			out[key] = mapText(entries, v.encodedSecret)
		case isMap && (key == "stringData" || key == "additionalData"):
			out[key] = mapText(entries, v.secret)
		case isMap && key == "data" && kind == "ConfigMap":
			out[key] = mapText(entries, v.configEntry)
		case isInert(key):
			out[key] = value
		default:
			out[key] = v.walk(key, value)
		}
	}
	return out
}

func (v visitor) encodedSecret(name, encoded string) string {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		decoded = []byte(encoded)
	}
	return base64.StdEncoding.EncodeToString([]byte(v.secret(name, string(decoded))))
}

// configEntry treats every entry but a garage.toml as the environment variable that envFrom makes of it.
func (v visitor) configEntry(name, value string) string {
	if strings.HasSuffix(name, ".toml") || isHarmlessVariable(name, value) {
		return v.other(name, value)
	}
	return v.secret(name, value)
}

func mapText(entries map[string]any, change func(name, value string) string) map[string]any {
	out := make(map[string]any, len(entries))
	for name, value := range entries {
		text, _ := value.(string)
		out[name] = change(name, text)
	}
	return out
}
