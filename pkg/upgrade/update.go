package upgrade

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// examineManifests compares each cluster manifest with the cluster that it would update.
func (r *Report) examineManifests(clusters []*inspect.Cluster, q Question) {
	for _, manifest := range cmp.Or(q.Target, &Manifests{}).clusters {
		matched := false
		for _, c := range clusters {
			if manifest.In(cmp.Or(q.Namespace, c.Namespace)) == api.RefTo(c) {
				matched = true
				r.examineUpdate(c, manifest)
			}
		}
		if !matched {
			r.add("update-unmatched", check.Warning, nil, "", "the manifest of %q was not compared: no cluster that was examined has its name and namespace",
				manifest.Name).Object = inspect.Clusters.Object(manifest.Name)
		}
	}
}

// examineImage judges a move to another Garage release.
func (r *Report) examineImage(c *inspect.Cluster, image string) {
	target, known := ParseRelease(inspect.ImageTag(image))
	if c.Shape() == api.ShapeHandle {
		return
	}
	if !known {
		r.add("garage-image", check.Warning, c, "name an image whose tag is a release, such as v2.3.0", "the Garage release of %s is unknown, so it was not checked", image)
		return
	}
	r.Findings = append(r.Findings, check.WithImage(c, image)...)
	for _, m := range c.Members {
		switch running, known := ParseRelease(m.Version()); {
		case !known:
			r.add("garage-image", check.Warning, c, "", "the Garage release of %s is unknown, so the move to v%s was not checked", m.Name, target)
		case running.Major < target.Major:
			r.add("garage-image", check.Error, c, "follow Garage's guide for that major release",
				"%s runs Garage v%s; nodes of different major releases do not talk to each other, and the operator replaces Pods one at a time", m.Name, running)
		case running.GT(target):
			r.add("garage-image", check.Warning, c, "", "%s runs Garage v%s, so v%s is a downgrade; an older image does not undo changes to its metadata", m.Name, running, target)
		default:
			continue
		}
		return
	}
}

// examineUpdate flags a manifest that changes several things at once which each start their own work.
// A field that the manifest leaves out counts as unchanged, so that patches can be checked too.
func (r *Report) examineUpdate(c *inspect.Cluster, manifest clusterManifest) {
	wanted, live := api.Tree{}, c.SpecTree()
	if err := json.Unmarshal(manifest.spec, &wanted); err != nil {
		r.add("update-unread", check.Warning, c, "", "its manifest could not be compared: %v", err)
		return
	}
	tier := api.TierStorage
	if c.Shape() == api.ShapeEdge {
		tier = api.TierGateway
	}
	var changed []string
	for _, aspect := range [][]string{
		{"image", "image", "imageRepository"},
		{"topology", "storage.metadata", "storage.data", "storage.nodeLocalPools", "gateway.metadata", "zone", "layoutPolicy", "storage.layoutPolicy"},
		{"replicas", "replicas", "storage.replicas", "gateway.replicas"},
		{"replication factor", "replication.factor"},
	} {
		if slices.ContainsFunc(aspect[1:], func(path string) bool {
			livePath := path
			if path == "replicas" || path == "storage.metadata" { // where v1beta1 has them
				livePath = tier + "." + strings.TrimPrefix(path, "storage.")
			}
			return differs(wanted.At(path), live.At(livePath))
		}) {
			changed = append(changed, aspect[0])
		}
	}
	if len(changed) > 1 {
		r.add("combined-update", check.Error, c, "apply one at a time, and let the cluster converge in between", "its manifest changes %s in one update", strings.Join(changed, " and "))
	}
	if factor, isNumber := wanted.At("replication.factor").(float64); isNumber && int(factor) != c.Factor() {
		r.add("factor-update", check.Error, c, c.Command("migrate", "replication-factor", "--factor", strconv.Itoa(int(factor))),
			"its manifest changes the replication factor from %d to %d, which takes a migration that stops all storage", c.Factor(), int(factor))
	}
	if image, _ := wanted["image"].(string); slices.Contains(changed, "image") && image != "" {
		r.examineImage(c, image)
	}
}

// differs reports whether a manifest's value would change a live one, which also holds the server's defaults.
func differs(wanted, live any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return false
	case map[string]any:
		object, _ := live.(map[string]any)
		for field, value := range wanted {
			if differs(value, object[field]) {
				return true
			}
		}
		return false
	case []any:
		list, _ := live.([]any)
		for i := range min(len(wanted), len(list)) {
			if differs(wanted[i], list[i]) {
				return true
			}
		}
		return len(wanted) != len(list)
	}
	a, b := fmt.Sprint(wanted), fmt.Sprint(live)
	first, firstErr := api.ParseQuantity(a)
	second, secondErr := api.ParseQuantity(b)
	if firstErr == nil && secondErr == nil {
		return !first.Equal(second)
	}
	return a != b && !strings.Contains(a, "${") // what a placeholder stands for is not known
}
