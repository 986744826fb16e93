package upgrade

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// examine lists a cluster's migrations in the order of the operator's gates, and what blocks it.
func (r *Report) examine(c *inspect.Cluster, in *Installation, q Question) {
	upgraded := slices.ContainsFunc(in.Pods, func(p Pod) bool {
		generation, known := p.generation()
		return known && generation >= currentGeneration
	}) || c.Gated()
	stops := "operator v0.7.0 and later will stop reconciling it"
	if upgraded {
		stops = "the operator does not reconcile it"
	}
	list := func(command string) string {
		if step := (Step{api.RefTo(c).String(), command}); !slices.Contains(r.Steps, step) {
			r.Steps = append(r.Steps, step)
		}
		return command
	}
	need := func(words ...string) string { return list(c.Command(append([]string{"migrate"}, words...)...)) }

	overrides := c.Overrides()
	for _, gate := range []struct {
		class                       inspect.OverrideClass
		migration, what, annotation string
	}{
		{inspect.OverrideEnvFrom, "env", "an envFrom source with no safe prefix", ""},
		{inspect.OverrideCredential, "env", "a variable that overrides a Garage credential", ""},
		{inspect.OverrideConfig, "config", inspect.EnvConfigFile, annotate.AcknowledgeLegacyConfigMigration},
		{inspect.OverrideRPC, "rpc-secret", inspect.EnvRPCSecret, annotate.MigrateLegacyRPCSecret},
	} {
		found := overrides.Of(gate.class)
		if len(found) == 0 {
			if c.Annotations[gate.annotation] == api.True {
				need(gate.migration)
			}
			continue
		}
		remedy := c.Command("migrate", gate.migration)
		if gate.migration == "env" {
			remedy = cmp.Or(c.LegacyEnvRoute(), remedy)
		}
		list(remedy)
		switch to := c.Spec.ConnectTo; {
		case gate.migration == "env" && !upgraded && c.LegacyStatefulSet() != nil:
			remedy = "remove it now, once any credential in it equals the spec's: after the upgrade its StatefulSet has to be edited too"
		case upgraded:
		case gate.class == inspect.OverrideRPC && c.Shape() == api.ShapeEdge && to != nil && to.RPCSecretRef == nil && c.Spec.Network.RPCSecretRef == nil:
			remedy = "move the value into spec.network.rpcSecretRef now: from v0.7.0 admission leaves such an edge no way to do so"
		default:
			remedy = "after the upgrade: " + remedy
		}
		r.add("reserved-env", check.Error, c, remedy, "%s is set in %s, so %s until that is migrated", gate.what, render.Names(found.Holders(c)), stops)
	}

	legacy, unlabelled := c.LegacyStatefulSet(), c.UnlabelledPods()
	if legacy != nil || len(unlabelled) > 0 {
		migrate := need("statefulset")
		switch {
		case legacy != nil && *legacy.Spec.Replicas == 0 && len(c.LegacyClaims()) > 0:
			if len(overrides) > 0 {
				migrate = "scale it back up first: the reserved variables are compared with running Pods"
			} else if !upgraded {
				migrate = "scale it back up before the upgrade, or afterwards run " + migrate
			}
			r.add("sts-at-zero", check.Error, c, migrate, "its StatefulSet is at 0 while its claims hold data; the migration to GarageNodes fails on that, and holds up every other cluster")
		case len(unlabelled) > 0 && upgraded:
			r.add("sts-unlabelled", check.Error, c, migrate, "its Pods lack the label %s, so %s; they keep serving", api.LabelCluster, stops)
		case len(unlabelled) > 0:
			r.add("sts-unlabelled", check.Warning, c, "after the upgrade: "+migrate, "its Pods lack the label %s, so %s; they keep serving", api.LabelCluster, stops)
		}
		if legacy != nil {
			r.add("sts-outage", check.Warning, c, "", "the migration of its StatefulSet stops all storage Pods at once; an operator of v0.6 starts it unasked")
		}
	}
	if record := c.Status.FactorMigration; record != nil && !record.Running() {
		if (record.Phase == api.FactorCompleted) == (record.ToFactor == c.Factor()) {
			need("replication-factor", "--clear")
		} else {
			need("replication-factor")
		}
	}

	if storage := c.Spec.Storage; storage != nil && c.Policy(api.TierStorage) == api.PolicyAuto && !upgraded {
		if i := slices.IndexFunc(storage.Env, func(e corev1.EnvVar) bool {
			return e.ValueFrom != nil && !slices.Contains(inspect.ReservedNames(), e.Name)
		}); i >= 0 {
			r.add("env-value-from", check.Warning, c, "give it a literal value, or use an envFrom source with a prefix",
				"%s in spec.storage.env uses valueFrom, with which operator v0.7.5 never reports the cluster Ready", storage.Env[i].Name)
		}
	}
	for _, work := range c.Work() {
		switch {
		case r.State == Done || work.Kind == inspect.WorkMigration && !c.Status.FactorMigration.Running():
		case work.Kind == inspect.WorkSuspension || work.Kind == inspect.WorkRequest:
			r.add("work-waiting", check.Warning, c, c.Command("status"), "the new operator will find a %s on %s: %s", work.Kind, work.Object, work.Step)
		default:
			r.add("work-in-flight", check.Error, c, c.Command("status", "--watch"), "let the %s of %s end before the operator changes: %s", work.Kind, work.Object, work.Step)
		}
	}
	if len(in.Pods) > 0 && len(in.Pods[0].Watches) > 0 && !slices.Contains(in.Pods[0].Watches, c.Namespace) {
		r.add("not-watched", check.Warning, c, "", "the operator does not watch its namespace, so nothing reconciles or migrates it")
	}
	if q.GarageImage != "" {
		r.examineImage(c, q.GarageImage)
	}
}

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
			r.add("update-unmatched", check.Warning, nil, "", "the manifest of %q was not compared: no cluster that was examined has its name and namespace", manifest.Name)
			r.Findings[len(r.Findings)-1].Object = inspect.Clusters.Object(manifest.Name)
		}
	}
}

// newerThanV6 names what an operator of v0.6 would drop from the cluster, or is empty.
func newerThanV6(c *inspect.Cluster) string {
	var newer struct {
		Spec struct {
			ZoneFrom *struct{} `json:"zoneFrom"`
		} `json:"spec"`
	}
	_ = c.Decode(&newer) // the whole object has been read once
	switch {
	case c.Status.StorageDrain != nil || c.Status.StorageRollout != nil:
		return "has a drain or a rollout open, whose record it would drop"
	case c.Spec.Storage != nil && len(c.Spec.Storage.NodeLocalPools) > 0:
		return "uses node-local pools, which it would drop"
	case c.Spec.DeletionPolicy != "" || newer.Spec.ZoneFrom != nil || c.Spec.LayoutManagement.Drain.UnverifiedPeersPolicy == api.AssumeConsistent:
		return "sets deletionPolicy, zoneFrom or layoutManagement.drain, which it would drop"
	}
	return ""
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
	var wanted, live struct {
		Spec map[string]any `json:"spec"`
	}
	if err := cmp.Or(json.Unmarshal(manifest.spec, &wanted.Spec), c.Decode(&live)); err != nil {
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
			return differs(at(wanted.Spec, path), at(live.Spec, livePath))
		}) {
			changed = append(changed, aspect[0])
		}
	}
	if len(changed) > 1 {
		r.add("combined-update", check.Error, c, "apply one at a time, and let the cluster converge in between", "its manifest changes %s in one update", strings.Join(changed, " and "))
	}
	if factor, isNumber := at(wanted.Spec, "replication.factor").(float64); isNumber && int(factor) != c.Factor() {
		r.add("factor-update", check.Error, c, c.Command("migrate", "replication-factor", "--factor", strconv.Itoa(int(factor))),
			"its manifest changes the replication factor from %d to %d, which takes a migration that stops all storage", c.Factor(), int(factor))
	}
	if image, _ := wanted.Spec["image"].(string); slices.Contains(changed, "image") && image != "" {
		r.examineImage(c, image)
	}
}
