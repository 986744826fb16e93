package convert

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
)

// A shape is what a GarageCluster runs. Its value is the key of the v1beta2 tier.
type shape string

const (
	storageShape shape = "storage"
	edgeShape    shape = "gateway"
	handleShape  shape = "handle"
)

const (
	replicas       = "replicas"
	reservePercent = "capacityReservePercent"
	// defaultReplicas is v1beta1's for both shapes; a v1beta2 gateway would get 2.
	defaultReplicas = "3"
)

var (
	// tierFields move from spec into the tier.
	tierFields = []string{
		replicas, "resources", "nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "podAnnotations", "podLabels",
		"priorityClassName", "securityContext", "containerSecurityContext", "podDisruptionBudget", reservePercent,
	}
	// edgeVolumeFields are all that an edge gateway takes from spec.storage.
	edgeVolumeFields = []string{"metadata", "pvcRetentionPolicy"}
)

// cluster turns the spec of a v1beta1 GarageCluster into v1beta2.
func (c conversion) cluster(node *yaml.Node, object *yamledit.Mapping) error {
	spec := yamledit.Lookup(node, "spec")
	gateway, storage := yamledit.Lookup(spec, "gateway"), yamledit.Lookup(spec, "storage")
	if _, ok := boolean(gateway); !ok {
		return c.errorf(gateway, "spec.gateway must be true or false in v1beta1, for it decides where every other field goes")
	}
	if !isMappingOrNull(storage) {
		return c.errorf(storage, "spec.storage is not written out, so fields cannot be moved into it")
	}
	carried, err := c.readPayloads(node)
	if err != nil {
		return err
	}
	whole := c.file.isWhole(spec)
	moves := slices.ContainsFunc(tierFields, func(name string) bool { return yamledit.Lookup(spec, name) != nil })
	if !whole && !moves && gateway == nil && storage == nil && carried.empty() {
		c.notePartial(node)
		return nil
	}
	if yamledit.IsNull(spec) {
		return c.errorf(node, "it has no spec")
	}
	kind, err := c.shape(node, whole)
	if err != nil {
		return err
	}

	fields := object.Get("spec").Mapping()
	for _, name := range tierFields {
		fields.Get(name) // writes out a merge that holds one
	}
	var tier *yamledit.Mapping
	if kind == handleShape {
		c.dropTiers(fields)
	} else if tier, err = c.buildTier(kind, spec, fields); err != nil {
		return err
	}
	if tier != nil && whole && tier.Get(replicas) != nil && yamledit.IsNull(tier.Get(replicas).Value()) {
		tier.Remove(tier.Get(replicas)) // null asks for the default too
	}
	if tier != nil && tier.Get(replicas) == nil {
		if whole {
			tier.Insert(first(tier.Fields()), tier.New(replicas, yamledit.Scalar(defaultReplicas)))
		} else {
			c.notePartial(node)
		}
	}
	if err := c.restorePayloads(carried, kind, object, tier); err != nil {
		return err
	}
	// A patch that only said "gateway: false" has nothing to say about the tier.
	if kind == storageShape && storage == nil && len(tier.Fields()) == 0 {
		fields.Remove(fields.Get("storage"))
	}
	return nil
}

// buildTier gathers the fields of the tier in the order in which they were written.
func (c conversion) buildTier(kind shape, spec *yaml.Node, fields *yamledit.Mapping) (*yamledit.Mapping, error) {
	gateway, storage := fields.Get("gateway"), fields.Get("storage")
	var members []*yamledit.Field
	home := fields.Get(string(kind))
	if home == nil {
		home = fields.New(string(kind), nil)
		at := slices.IndexFunc(fields.Fields(), func(f *yamledit.Field) bool {
			return f == gateway || f == storage || slices.Contains(tierFields, f.Name())
		})
		fields.Insert(first(fields.Fields()[max(at, 0):]), home)
	}
	tier := home.Group()
	own := first(tier.Fields())
	for _, f := range fields.Fields() {
		switch name := f.Name(); {
		case f == home:
			tier.Insert(own, members...)
			members = nil
		case f == gateway:
			fields.Remove(f)
		case f == storage:
			volumes := c.edgeVolumes(storage.Group())
			if len(volumes) > 0 {
				volumes[0].InheritHeading(storage)
			}
			members = append(members, volumes...)
			fields.Remove(f)
		case name == reservePercent && kind == edgeShape:
			c.lose(fields, f, "spec.", "a gateway stores no data")
		case slices.Contains(tierFields, name):
			if twin := yamledit.Lookup(spec, "storage", name); twin != nil && kind == storageShape {
				return nil, c.errorf(twin, "both spec.%s and spec.storage.%s are set; remove one", name, name)
			}
			members = append(members, fields.Take(f))
		}
	}
	tier.Insert(nil, members...)
	return tier, nil
}

func (c conversion) edgeVolumes(storage *yamledit.Mapping) (kept []*yamledit.Field) {
	for _, name := range edgeVolumeFields {
		storage.Get(name)
	}
	for _, f := range storage.Fields() {
		if slices.Contains(edgeVolumeFields, f.Name()) {
			kept = append(kept, storage.Take(f))
		} else {
			c.lose(storage, f, "spec.storage.", "v1beta1 ignores it on a gateway")
		}
	}
	return kept
}

func (c conversion) dropTiers(fields *yamledit.Mapping) {
	const why = "a handle runs no Pods"
	if storage := fields.Get("storage"); storage != nil {
		for _, f := range storage.Group().Fields() {
			c.lose(storage.Group(), f, "spec.storage.", why)
		}
		fields.Remove(storage)
	}
	if gateway := fields.Get("gateway"); gateway != nil {
		fields.Remove(gateway)
	}
	for _, name := range tierFields {
		if f := fields.Get(name); f != nil && name == replicas {
			fields.Remove(f)
		} else if f != nil {
			c.lose(fields, f, "spec.", why)
		}
	}
}

// lose removes a field and names it, unless it says nothing: the server adds "dataFsync: false" and "resources: {}".
func (c conversion) lose(from *yamledit.Mapping, f *yamledit.Field, parent, why string) {
	value := f.Value()
	if set, isBoolean := boolean(value); set || !isBoolean && (value.Kind == yaml.ScalarNode || len(value.Content) > 0) {
		c.file.Notes = slices.DeleteFunc(c.file.Notes, func(n Note) bool { return n.Line == f.Line() && n.Field == parent+f.Name() })
		c.file.Notes = append(c.file.Notes, Note{Type: Lost, Line: f.Line(), Field: parent + f.Name(), Message: why})
	}
	from.Remove(f)
}

func first(fields []*yamledit.Field) *yamledit.Field {
	if len(fields) == 0 {
		return nil
	}
	return fields[0]
}

// after is the field that follows f, or nil.
func after(m *yamledit.Mapping, f *yamledit.Field) *yamledit.Field {
	fields := m.Fields()
	return first(fields[slices.Index(fields, f)+1:])
}
