package upgrade

import (
	"cmp"
	"slices"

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
	r.examineOverrides(c, upgraded)
	r.examineLegacy(c, upgraded)
	if record := c.Status.FactorMigration; record != nil && !record.Running() {
		if !c.FactorDropped() {
			r.step(c, c.Command("migrate", "replication-factor", "--clear"))
		} else {
			r.step(c, c.Command("migrate", "replication-factor"))
		}
	}

	if name := c.IndirectVariable(); name != "" && !upgraded {
		r.add("env-value-from", check.Warning, c, "give it a literal value, or use an envFrom source with a prefix",
			"%s in spec.storage.env uses valueFrom, with which operator v0.7.5 never reports the cluster Ready", name)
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

// step adds a command to what remains for a cluster, once.
func (r *Report) step(c *inspect.Cluster, command string) {
	if step := (Step{api.RefTo(c).String(), command}); !slices.Contains(r.Steps, step) {
		r.Steps = append(r.Steps, step)
	}
}

func stops(upgraded bool) string {
	if upgraded {
		return "the operator does not reconcile it"
	}
	return "operator v0.7.0 and later will stop reconciling it"
}

func (r *Report) examineOverrides(c *inspect.Cluster, upgraded bool) {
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
		found, remedy := overrides.Of(gate.class), c.Command("migrate", gate.migration)
		if len(found) == 0 {
			if c.Annotations[gate.annotation] == api.True {
				r.step(c, remedy)
			}
			continue
		}
		if gate.migration == "env" {
			remedy = cmp.Or(c.LegacyEnvRoute(), remedy)
		}
		r.step(c, remedy)
		switch to := c.Spec.ConnectTo; {
		case gate.migration == "env" && !upgraded && c.LegacyStatefulSet() != nil:
			remedy = "remove it now, once any credential in it equals the spec's: after the upgrade its StatefulSet has to be edited too"
		case upgraded:
		case gate.class == inspect.OverrideRPC && c.Shape() == api.ShapeEdge && to != nil && to.RPCSecretRef == nil && c.Spec.Network.RPCSecretRef == nil:
			remedy = "move the value into spec.network.rpcSecretRef now: from v0.7.0 admission leaves such an edge no way to do so"
		default:
			remedy = "after the upgrade: " + remedy
		}
		r.add("reserved-env", check.Error, c, remedy, "%s is set in %s, so %s until that is migrated", gate.what, render.Names(found.Holders(c)), stops(upgraded))
	}
}

func (r *Report) examineLegacy(c *inspect.Cluster, upgraded bool) {
	legacy, unlabelled := c.LegacyStatefulSet(), c.UnlabelledPods()
	if legacy == nil && len(unlabelled) == 0 {
		return
	}
	migrate := c.Command("migrate", "statefulset")
	r.step(c, migrate)
	switch {
	case legacy != nil && *legacy.Spec.Replicas == 0 && len(c.LegacyClaims()) > 0:
		if len(c.Overrides()) > 0 {
			migrate = "scale it back up first: the reserved variables are compared with running Pods"
		} else if !upgraded {
			migrate = "scale it back up before the upgrade, or afterwards run " + migrate
		}
		r.add("sts-at-zero", check.Error, c, migrate, "its StatefulSet is at 0 while its claims hold data; the migration to GarageNodes fails on that, and holds up every other cluster")
	case len(unlabelled) > 0 && upgraded:
		r.add("sts-unlabelled", check.Error, c, migrate, "its Pods lack the label %s, so %s; they keep serving", api.LabelCluster, stops(upgraded))
	case len(unlabelled) > 0:
		r.add("sts-unlabelled", check.Warning, c, "after the upgrade: "+migrate, "its Pods lack the label %s, so %s; they keep serving", api.LabelCluster, stops(upgraded))
	}
	if legacy != nil {
		r.add("sts-outage", check.Warning, c, "", "the migration of its StatefulSet stops all storage Pods at once; an operator of v0.6 starts it unasked")
	}
}
