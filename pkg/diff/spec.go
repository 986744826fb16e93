package diff

import (
	"fmt"
	"maps"
	"net/netip"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// obstacle says why no patch can give a setting the legacy value, or is empty if one can.
func (s setting) obstacle(value any) string {
	spelled, _ := value.(string)
	switch {
	case s.manual != "":
		return s.manual
	case value == nil && s.kind == listener:
		return "the operator always serves this API"
	case value == nil && s.kind == address:
		return "the operator takes this from an rpcPublicAddr or a publicEndpoint, so remove that"
	case value == nil && s.supplied:
		return "the operator always sets this"
	case s.kind == listener:
		if socket, err := netip.ParseAddrPort(spelled); err != nil || !socket.Addr().IsUnspecified() {
			return "the operator only listens on [::] or 0.0.0.0"
		}
	case s.kind == endpoint && maskURL(spelled) != spelled:
		return "the address holds a password, so set the field by hand"
	case s.kind == engine && spelled != "lmdb" && spelled != "sqlite" && spelled != "fjall":
		return "Garage no longer has this engine; convert the database first"
	}
	return ""
}

// patch adds to a JSON merge patch what turns the rendered value into the legacy one.
func (s setting) patch(patch map[string]any, legacy, rendered any) map[string]any {
	switch s.kind {
	case presence:
		if legacy == true {
			legacy = map[string]any{}
		} else {
			legacy = nil
		}
	case labels:
		merged := map[string]any{}
		surplus, _ := rendered.(map[string]any)
		for key := range surplus {
			merged[key] = nil
		}
		wanted, _ := legacy.(map[string]any)
		maps.Copy(merged, wanted)
		legacy = merged
	}
	return put(patch, "spec."+s.field, legacy)
}

func put(tree map[string]any, path string, value any) map[string]any {
	if tree == nil {
		tree = map[string]any{}
	}
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		inner, _ := tree[name].(map[string]any)
		value = put(inner, rest, value)
	}
	tree[name] = value
	return tree
}

// WithSpec brings a rendered file up to date with a GarageCluster's spec, for when the operator has stopped rendering.
// A GarageNode's spec after it overrides the fields that it sets. What no field decides stays as it is.
func (c *Config) WithSpec(cluster, node api.Tree) *Config {
	values := maps.Clone(c.values)
	field := func(path string) any {
		if value := node.At(path); value != nil {
			return value
		}
		return cluster.At(path)
	}
	for _, s := range settings {
		if s.manual != "" {
			continue
		}
		value := field(s.field)
		if s.kind == listener && value == nil {
			if port := field(strings.TrimSuffix(s.field, "Address") + "Port"); port != nil {
				value = fmt.Sprintf("[::]:%v", port)
			}
		}
		switch {
		case value != nil && value != "":
			values[s.key] = s.kind.fromSpec(value)
		case !s.supplied:
			delete(values, s.key)
		}
	}
	return &Config{values: values, ignored: c.ignored}
}
