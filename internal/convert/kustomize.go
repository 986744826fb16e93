package convert

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-garage/kubectl-garage/internal/yamledit"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// A Kustomize patch looks like any manifest, but it must gain no defaults, and only its base may know its shape.

// A role is what a kustomization above a file, or among those given, uses it for.
type role int

const (
	unlisted role = iota
	resource
	patch
)

// role also returns the folder of the kustomization that decided it.
func (f *File) role() (role, string) {
	if f.real == "" {
		return unlisted, ""
	}
	var above []string
	for dir := filepath.Dir(f.real); !slices.Contains(above, dir); dir = filepath.Dir(dir) {
		above = append(above, dir)
	}
	for _, dir := range append(above, f.set.kustomized...) {
		k := f.set.kustomization(dir)
		switch {
		case slices.Contains(listed(k, dir, "patches", "patchesStrategicMerge"), f.real):
			return patch, dir
		case slices.Contains(listed(k, dir, "resources"), f.real):
			return resource, dir
		}
	}
	return unlisted, ""
}

// isWhole tells a manifest from a patch: by its kustomization, or else by whether it could run on its own.
func (f *File) isWhole(spec *yaml.Node) bool {
	if role, _ := f.role(); role != unlisted {
		return role == resource
	}
	edge, _ := boolean(yamledit.Lookup(spec, "gateway"))
	admin := has(spec, "admin", "adminTokenSecretRef")
	if yamledit.String(spec, "layoutPolicy") == api.PolicyManual && (admin || has(spec, "replication")) {
		return true
	}
	return edge && (admin || has(spec, "connectTo")) || admin && has(spec, "storage", "data")
}

func (c conversion) notePartial(object *yaml.Node) {
	if role, _ := c.file.role(); role == unlisted && has(object, "spec") {
		c.note(Check, object, "", "taken to be a patch, so no tier or replica count was added")
	}
}

// evidentShape is the shape that a spec of any version shows by itself, or empty.
func evidentShape(spec *yaml.Node) shape {
	gateway := yamledit.Lookup(spec, "gateway")
	edge, isBoolean := boolean(gateway)
	switch {
	case edge, !isBoolean && !has(spec, "storage"):
		return edgeShape
	case has(spec, "connectTo") && yamledit.String(spec, replicas) == "0" && !has(spec, "storage", "metadata") && !has(spec, "storage", "data"):
		return handleShape
	case has(spec, "gateway"), has(spec, "storage", "data"), has(spec, "storage", replicas), yamledit.String(spec, "layoutPolicy") == api.PolicyManual:
		return storageShape
	}
	return ""
}

func (c conversion) shape(object *yaml.Node, whole bool) (shape, error) {
	spec := yamledit.Lookup(object, "spec")
	own := evidentShape(spec)
	role, dir := c.file.role()
	switch {
	case own != "" && role != patch:
		return own, nil
	case whole:
		return storageShape, nil
	}
	bases := c.file.set.baseShapes(object, dir)
	switch stated := has(spec, "gateway"); {
	case stated && len(bases) == 1 && bases[0] != own:
		return "", c.errorf(spec, "this patch changes spec.gateway, which in v1beta2 means replacing one tier by the other; rewrite it by hand")
	case stated:
		return own, nil
	case len(bases) == 1:
		return bases[0], nil
	case own == storageShape:
		return own, nil
	case len(bases) > 1:
		return "", c.errorf(spec, "this patch fits both a storage cluster and a gateway; add spec.gateway: true or false to say which")
	}
	c.note(Check, object, "", "taken to be for a storage cluster; for a gateway, add spec.gateway: true to the original and convert again")
	return storageShape, nil
}

// baseShapes finds what a patch may apply to: among its kustomization's resources, or else among the files given.
func (s *set) baseShapes(patch *yaml.Node, dir string) []shape {
	var reachable []*yaml.Node
	if dir != "" {
		reachable = s.resources(dir, map[string]bool{})
	}
	same := func(base *yaml.Node) bool {
		a, b := yamledit.String(base, "metadata", "namespace"), yamledit.String(patch, "metadata", "namespace")
		return yamledit.String(base, "metadata", "name") == yamledit.String(patch, "metadata", "name") && (a == b || a == "" || b == "")
	}
	if shapes := shapesOf(reachable, same); len(shapes) > 0 {
		return shapes
	}
	// A patch with a target need not name its base.
	if shapes := shapesOf(reachable, func(*yaml.Node) bool { return true }); len(shapes) > 0 {
		return shapes
	}
	return shapesOf(s.given(), same)
}

func shapesOf(objects []*yaml.Node, wanted func(*yaml.Node) bool) (shapes []shape) {
	for _, object := range objects {
		if !wanted(object) {
			continue
		}
		if s := evidentShape(yamledit.Lookup(object, "spec")); s != "" && s != handleShape && !slices.Contains(shapes, s) {
			shapes = append(shapes, s)
		}
	}
	return shapes
}

// resources lists the GarageClusters that a kustomization takes from local files.
func (s *set) resources(dir string, seen map[string]bool) (found []*yaml.Node) {
	for _, path := range listed(s.kustomization(dir), dir, "resources", "bases", "components") {
		if !seen[path] {
			seen[path] = true
			text, _ := readText(path) // a folder or a URL holds no text
			found = slices.Concat(found, clustersIn(text), s.resources(path, seen))
		}
	}
	return found
}

func clustersIn(text string) (clusters []*yaml.Node) {
	for _, piece := range yamledit.Split(text) {
		if !strings.Contains(piece, api.KindCluster) {
			continue
		}
		doc, err := yamledit.Parse(piece, 1)
		if err != nil {
			continue
		}
		for _, object := range append(slices.Clone(listItems(doc.Root().Value())), doc.Root().Value()) {
			if yamledit.String(object, "kind") == api.KindCluster && strings.HasPrefix(yamledit.String(object, "apiVersion"), api.Prefix) {
				clusters = append(clusters, object)
			}
		}
	}
	return clusters
}

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// kustomization returns the one in a folder, or nil.
func (s *set) kustomization(dir string) *yaml.Node {
	if k, read := s.kustomizations[dir]; read {
		return k
	}
	s.kustomizations[dir] = nil
	for _, name := range kustomizationNames {
		text, _ := readText(filepath.Join(dir, name))
		for _, piece := range yamledit.Split(text) {
			if doc, err := yamledit.Parse(piece, 1); err == nil && doc.Root().Value().Kind == yaml.MappingNode {
				s.kustomizations[dir] = doc.Root().Value()
			}
		}
	}
	return s.kustomizations[dir]
}

// listed returns the paths that a kustomization names under some keys.
func listed(kustomization *yaml.Node, dir string, keys ...string) (paths []string) {
	for _, key := range keys {
		for _, item := range yamledit.List(kustomization, key) {
			if path := yamledit.String(item) + yamledit.String(item, "path"); path != "" {
				paths = append(paths, filepath.Join(dir, path))
			}
		}
	}
	return paths
}

// noteInlinePatches points at the patches and replacements of a Kustomize or Flux Kustomization that will miss a converted base.
func (c conversion) noteInlinePatches(object *yaml.Node) {
	for _, item := range slices.Concat(yamledit.List(object, "patches"), yamledit.List(object, "patchesJson6902"),
		yamledit.List(object, "patchesStrategicMerge"), yamledit.List(object, "spec", "patches")) {
		text := yamledit.String(item) + yamledit.String(item, "patch")
		operations := text
		if path := yamledit.String(item, "path"); path != "" && c.file.real != "" {
			operations, _ = readText(filepath.Join(filepath.Dir(c.file.real), path)) // Kustomize reports one that is missing
		}
		if slices.ContainsFunc(clustersIn(text), isOld) || aimsAtOld(yamledit.Lookup(item, "target"), "/spec/", operations) {
			c.note(Check, item, "", "this patch is written for a GarageCluster before v1beta2 and was left alone; update its version and paths by hand")
		}
	}
	for _, replacement := range yamledit.List(object, "replacements") {
		for _, target := range yamledit.List(replacement, "targets") {
			if slices.ContainsFunc(yamledit.List(target, "fieldPaths"), func(path *yaml.Node) bool {
				return aimsAtOld(yamledit.Lookup(target, "select"), "spec.", yamledit.String(path))
			}) {
				c.note(Check, target, "", "this replacement is written for a GarageCluster before v1beta2 and was left alone; update its version and paths by hand")
			}
		}
	}
}

// aimsAtOld reports whether a selector takes GarageClusters of an old version, or paths name a field that moves.
func aimsAtOld(selector *yaml.Node, spec, paths string) bool {
	version := api.Prefix + yamledit.String(selector, "version")
	return yamledit.String(selector, "kind") == api.KindCluster && (version == v1beta1 || version == v1alpha1 ||
		slices.ContainsFunc(tierFields, func(name string) bool { return strings.Contains(paths, spec+name) }))
}
