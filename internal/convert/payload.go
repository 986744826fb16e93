package convert

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// The words of api.AnnotationV1beta2Only, each of which announces a payload in another annotation.
const (
	gatewayMark = "gateway-tier-present"
	poolsMark   = "node-local-pools-present"
)

type payloads struct {
	annotations    *yaml.Node
	gateway, pools *yaml.Node
	otherMarks     []string
}

func (p payloads) empty() bool { return p.gateway == nil && p.pools == nil }

func (c conversion) readPayloads(object *yaml.Node) (p payloads, err error) {
	p.annotations = yamledit.Lookup(object, "metadata", "annotations")
	marks := strings.Split(yamledit.String(p.annotations, api.AnnotationV1beta2Only), ",")
	p.otherMarks = slices.DeleteFunc(slices.Clone(marks), func(m string) bool { return m == "" || m == gatewayMark || m == poolsMark })
	read := func(key, mark string, want yaml.Kind) (*yaml.Node, error) {
		text := yamledit.String(p.annotations, key)
		if text == "" && slices.Contains(marks, mark) {
			return nil, c.errorf(p.annotations, "%s says %s but %s is absent, so this file lacks a part of the cluster; export it again as v1beta2", api.AnnotationV1beta2Only, mark, key)
		}
		if text == "" {
			return nil, nil
		}
		doc, err := yamledit.Parse(text, 1)
		if err != nil || doc.Root().Value().Kind != want {
			return nil, c.errorf(yamledit.Lookup(p.annotations, key), "%s does not hold the JSON that the operator writes there", key)
		}
		return doc.Root().Value(), nil
	}
	if p.gateway, err = read(api.AnnotationGatewayTier, gatewayMark, yaml.MappingNode); err == nil {
		p.pools, err = read(api.AnnotationPools, poolsMark, yaml.SequenceNode)
	}
	return p, err
}

// restorePayloads turns the annotations back into fields.
func (c conversion) restorePayloads(p payloads, kind shape, object, tier *yamledit.Mapping) error {
	switch {
	case p.empty():
		return nil
	case kind == handleShape, p.pools != nil && kind == edgeShape:
		return c.errorf(p.annotations, "its conversion annotations belong to a storage tier, and it has none")
	case p.pools != nil:
		tier.Insert(nil, tier.New("nodeLocalPools", p.pools))
	}
	if spec := object.Get("spec").Mapping(); p.gateway != nil && kind == storageShape {
		spec.Insert(after(spec, spec.Get("storage")), spec.New("gateway", p.gateway))
	} else {
		// On an edge the visible fields decide, even by their absence, but the volume's are laid over the payload's.
		for _, entry := range yamledit.Entries(p.gateway) {
			name := entry.Key.Value
			if visible := tier.Get(name); visible == nil && !slices.Contains(tierFields, name) {
				tier.Insert(nil, tier.New(name, entry.Value))
			} else if visible != nil && slices.Contains(edgeVolumeFields, name) {
				underlay(visible, entry.Value)
			}
		}
	}

	metadata := object.Get("metadata").Mapping()
	field := metadata.Get("annotations")
	annotations := field.Mapping()
	for _, key := range []string{api.AnnotationGatewayTier, api.AnnotationPools, api.AnnotationV1beta2Only} {
		if f := annotations.Get(key); f != nil && key == api.AnnotationV1beta2Only && len(p.otherMarks) > 0 {
			f.Set(strings.Join(p.otherMarks, ","))
		} else if f != nil {
			annotations.Remove(f)
		}
	}
	if len(annotations.Fields()) == 0 {
		metadata.Remove(field)
	}
	return nil
}

// underlay adds to a field the keys of base that it lacks.
func underlay(f *yamledit.Field, base *yaml.Node) {
	for _, entry := range yamledit.Entries(base) {
		if isMappingOrNull(f.Value()) && yamledit.Lookup(f.Value(), entry.Key.Value) == nil {
			f.Mapping().Insert(nil, f.Mapping().New(entry.Key.Value, entry.Value))
		}
	}
}
