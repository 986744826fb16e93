package check

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// WithImage returns what would be wrong with the cluster if it ran another Garage image.
func WithImage(c *inspect.Cluster, image string) []Finding {
	moved, spec := *c, *c.Cluster
	spec.Spec.Image, moved.Cluster = image, &spec
	s := &Subject{Cluster: &moved, Survey: &inspect.Survey{Snapshot: c.Snapshot, Manifests: &inspect.Manifests{}}}
	for _, s.check = range versionChecks() {
		if slices.Contains([]string{"garage-unsupported", "discovery-crash", "setting-ignored"}, s.check.ID) {
			s.check.Find(s)
		}
	}
	return s.Findings
}
