package convert

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// An alphaChange is a field of v1alpha1 that v1beta1 spells in another way.
type alphaChange struct {
	kind          string
	section, name string // section is empty for a field of spec itself
	// apply reports whether it understood the value.
	apply func(c conversion, section *yamledit.Mapping, f *yamledit.Field) bool
}

var alphaChanges = []alphaChange{
	{api.KindCluster, "replication", "zoneRedundancy", splitZoneRedundancy},
	{api.KindCluster, "admin", "enabled", dropAdminSwitch},
	{api.KindCluster, "webApi", "disabled", invertWebSwitch},
	{api.KindCluster, "network", "rpcTimeoutMs", toDuration},
	{api.KindCluster, "network", "rpcPingTimeoutMs", toDuration},
	{api.KindCluster, "security", "allowWorldReadableSecrets", rename("allowInsecureSecretPermissions")},
	{api.KindKey, "", "expiration", rename("expiresAt")},
}

// alphaReferences are the lists whose items named another object with a bare string.
var alphaReferences = map[string]struct{ list, name, namespace string }{
	api.KindKey:    {"bucketPermissions", "bucketRef", "bucketNamespace"},
	api.KindBucket: {"keyPermissions", "keyRef", ""},
}

// isAlphaField reports whether fromAlpha takes care of the field at a path.
func isAlphaField(path string) bool {
	keys := alphaReferences[api.KindKey]
	return strings.HasPrefix(path, "spec."+keys.list) && strings.HasSuffix(path, "]."+keys.namespace) ||
		slices.ContainsFunc(alphaChanges, func(change alphaChange) bool { return change.path() == path })
}

func (change alphaChange) path() string {
	return strings.ReplaceAll("spec."+change.section+"."+change.name, "..", ".")
}

// fromAlpha brings the fields of a v1alpha1 object to v1beta1.
func (c conversion) fromAlpha(kind string, node *yaml.Node, object *yamledit.Mapping) error {
	for _, change := range alphaChanges {
		path := strings.Split(change.path(), ".")
		value := yamledit.Lookup(node, path...)
		if change.kind != kind || value == nil {
			continue
		}
		section := object
		for _, name := range path[:len(path)-1] {
			section = section.Get(name).Mapping()
		}
		if !change.apply(c, section, section.Get(change.name)) {
			return c.errorf(value, "cannot convert this value of %s; write it out", change.path())
		}
	}

	reference := alphaReferences[kind]
	for i, item := range yamledit.List(node, "spec", reference.list) {
		if name := yamledit.Lookup(item, reference.name); yamledit.IsNull(name) || name.Kind != yaml.ScalarNode {
			continue
		}
		permission := object.Get("spec").Mapping().Get(reference.list).Item(i)
		if permission == nil {
			return c.errorf(item, "spec.%s goes through an alias; write it out", reference.list)
		}
		nested := permission.Get(reference.name).Nest("name")
		if namespace := permission.Get(reference.namespace); namespace != nil {
			namespace.Rename("namespace")
			nested.Insert(nil, permission.Take(namespace))
		}
	}
	if list := yamledit.Lookup(node, "spec", reference.list); !yamledit.IsNull(list) && list.Kind == yaml.ScalarNode {
		c.note(Check, list, "spec."+reference.list, "in the list that replaces this placeholder, write each "+reference.name+" as {name: …}")
	}
	return nil
}

func splitZoneRedundancy(_ conversion, replication *yamledit.Mapping, f *yamledit.Field) bool {
	f.Rename("zoneRedundancyMode")
	value := yamledit.String(f.Value())
	zones, atLeast := strings.CutPrefix(value, "AtLeast(")
	zones, closed := strings.CutSuffix(zones, ")")
	if _, err := strconv.Atoi(zones); !atLeast || !closed || err != nil && !strings.HasPrefix(zones, "${") {
		return value == "Maximum" || yamledit.IsNull(f.Value())
	}
	f.Set("AtLeast")
	replication.Insert(after(replication, f), replication.New("zoneRedundancyMinZones", yamledit.Scalar(zones)))
	return true
}

func dropAdminSwitch(c conversion, admin *yamledit.Mapping, f *yamledit.Field) bool {
	if enabled, _ := boolean(f.Value()); !enabled {
		c.note(Lost, f.Value(), "spec.admin.enabled", "the Admin API is now always on")
	}
	admin.Remove(f)
	return true
}

func invertWebSwitch(_ conversion, _ *yamledit.Mapping, f *yamledit.Field) bool {
	disabled, ok := boolean(f.Value())
	f.Rename("enabled")
	if !yamledit.IsNull(f.Value()) {
		f.Set(!disabled)
	}
	return ok
}

func toDuration(_ conversion, _ *yamledit.Mapping, f *yamledit.Field) bool {
	f.Rename(strings.TrimSuffix(f.Name(), "Ms"))
	if !yamledit.IsNull(f.Value()) {
		f.Set(yamledit.String(f.Value()) + "ms")
	}
	return f.Value().Kind == yaml.ScalarNode
}

func rename(name string) func(conversion, *yamledit.Mapping, *yamledit.Field) bool {
	return func(_ conversion, _ *yamledit.Mapping, f *yamledit.Field) bool {
		f.Rename(name)
		return true
	}
}
