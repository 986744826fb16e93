package backup

import (
	"bytes"
	"encoding/json/v2"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Reference is a Secret, a ConfigMap or a claim that a spec names.
type Reference struct {
	Resource kube.Resource
	api.Ref
	Optional bool
}

// ReferencesIn goes by the names of fields, so it also finds those that later operators add.
func ReferencesIn(namespace string, spec []byte) []Reference {
	mentions := func(part string) bool { return bytes.Contains(spec, []byte(part)) }
	var tree any
	// Most of a fleet's objects are buckets and keys that name nothing.
	if !mentions("ecret") && !mentions("onfigMap") && !mentions("laim") || json.Unmarshal(spec, &tree) != nil {
		return nil
	}
	var found []Reference
	var walk func(field string, value any)
	walk = func(field string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(field, item)
			}
		case map[string]any:
			for key, inner := range value {
				name, _ := inner.(string)
				if resource, ok := referent(field, key); ok && name != "" {
					elsewhere, _ := value["namespace"].(string)
					found = append(found, Reference{resource, api.Ref{Name: name, Namespace: elsewhere}.In(namespace), value["optional"] == true})
				}
				walk(key, inner)
			}
		}
	}
	walk("", tree)
	return found
}

// referent says what kind of object the key of a field names.
func referent(field, key string) (kube.Resource, bool) {
	field = strings.ToLower(field)
	switch {
	case key == "existingClaim" || key == "claimName":
		return inspect.Claims.Resource, true
	case key == "secretName":
		return inspect.Secrets.Resource, true
	case key != "name":
	case strings.HasSuffix(field, "secretref") || field == "secretkeyref" || field == "secret" || field == "imagepullsecrets":
		return inspect.Secrets.Resource, true
	case strings.HasPrefix(field, "configmap"):
		return inspect.ConfigMaps.Resource, true
	}
	return kube.Resource{}, false
}
