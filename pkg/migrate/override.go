package migrate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// What the migrations away from reserved variables have in common.

// overrideRecord is what the end of migrate config and migrate env reports, once no override is left to tell.
type overrideRecord struct {
	IDs      nodeIDs   `json:"nodeIds"`
	Since    time.Time `json:"since"`
	GitEdits []string  `json:"gitEdits"`
}

// orNew returns a copy of the record, or begins one.
func (r *overrideRecord) orNew(c *inspect.Cluster) *overrideRecord {
	if r != nil {
		return &overrideRecord{r.IDs, r.Since, slices.Clone(r.GitEdits)}
	}
	ids := idsOf(c)
	// An edge gateway has no GarageNode, and without a volume each restart gives it a new identity.
	maps.DeleteFunc(ids, func(name, _ string) bool { return c.Member(name).Node == nil })
	return &overrideRecord{IDs: ids, Since: c.Snapshot.Now.UTC().Truncate(time.Second)}
}

func (r *overrideRecord) note(edit string) {
	if !slices.Contains(r.GitEdits, edit) {
		r.GitEdits = append(r.GitEdits, edit)
	}
}

func (r *overrideRecord) gitEdit() string { return strings.Join(r.GitEdits, "; ") }

func (r *overrideRecord) timing(move procedure.Move) procedure.Move {
	if r != nil {
		move.Since = r.Since
	}
	return move
}

// conclude is the last move: done if every node kept its identity.
func (r *overrideRecord) conclude(c *inspect.Cluster, summary string) procedure.Move {
	if r == nil { // begun by hand, so there is nothing to compare with
		return procedure.Done("%s", summary)
	}
	result := &OverrideRemoved{Nodes: compareIDs(r.IDs, idsOf(c)), GitEdits: r.GitEdits}
	if changed := result.Nodes.changes(c); len(changed) > 0 {
		return procedure.Fail(summary+", but not every node kept its identity", changed...).Showing(result)
	}
	return procedure.Done("%s", summary).Showing(result)
}

// OverrideRemoved is the result of migrate config and migrate env.
type OverrideRemoved struct {
	Nodes    Identities `json:"nodes"`
	GitEdits []string   `json:"gitEdits"`
}

// Text implements render.Result.
func (r *OverrideRemoved) Text(p *render.Printer) {
	r.Nodes.Text(p)
	if len(r.GitEdits) > 0 {
		p.Blank()
		p.Item(render.Warn("!"), "Admission refuses the old manifest from now on. In Git:", r.GitEdits...)
	}
}

// editObstacles says why the overrides in specs must not be edited now.
func editObstacles(c *inspect.Cluster) inspect.Obstacles {
	found := c.Busy()
	if !c.Gated() && !c.Status.Conditions.Get(api.StorageRolloutReady).Present() && c.Annotations[annotate.MigrateLegacyRPCSecret] == "" {
		found = append(found, inspect.Obstaclef("upgrade the operator, or give it a few minutes to reach this cluster, and run this again",
			"no operator of v0.7.0 or later has reconciled the cluster; an older one would restart all storage Pods at once"))
	}
	for _, m := range c.Members {
		if m.Node != nil && m.Node.Spec.Maintenance.Suspended {
			found = append(found, inspect.Obstaclef(m.Command("resume"), "%s is suspended, and the rollout would wait for it", m.Name))
		}
		if m.Cycling() {
			found = append(found, inspect.Obstaclef(c.Command("status"), "%s is being cycled, and its spec cannot be edited until that ends", m.Name))
		}
	}
	return found
}

// forbidden returns the first Secret or ConfigMap that the user may not read, which is no reason to blame the cluster.
func forbidden(c *inspect.Cluster) error {
	for _, q := range nodeconfig.Queries(c) {
		if _, err := (nodeconfig.Store{Collection: q.Collection, Name: q.Name}).Data(c); kube.CauseOf(err) == kube.Forbidden {
			return err
		}
	}
	return nil
}

// unreadyPods lists the members that cannot vouch for their configuration, and beside which no other may restart.
func unreadyPods(c *inspect.Cluster) (found []inspect.Obstacle) {
	for _, m := range c.Members {
		if m.Backing() != inspect.External && !inspect.PodReady(m.Pod) {
			found = append(found, inspect.Obstaclef(m.Look(), "the Pod of %s %s", m.Name, inspect.TroubleOf(m.Pod, c.Snapshot.Now).Text))
		}
	}
	if len(c.Members) == 0 {
		found = append(found, inspect.Obstaclef(c.Command("status"), "no Garage Pod is running, so nothing shows what the store runs on"))
	}
	return found
}

// envOverrides keeps those that migrate env removes.
func envOverrides(all inspect.Overrides) inspect.Overrides {
	return slices.DeleteFunc(slices.Clone(all), func(o inspect.Override) bool {
		return o.Class != inspect.OverrideEnvFrom && o.Class != inspect.OverrideCredential
	})
}

// nextMigration is the command for the overrides that keep the operator blocked after those of migrate env, or empty.
func nextMigration(c *inspect.Cluster) string {
	all := c.Overrides()
	switch config := all.Of(inspect.OverrideConfig); {
	case len(config.InSpecs()) > 0, len(config) > 0 && !acknowledged(c):
		return c.Command("migrate", "config")
	case len(all.Of(inspect.OverrideRPC)) > 0:
		return c.Command("migrate", "rpc-secret")
	}
	return ""
}

// awaitReplacement follows the operator until it has converged and no Pod has one of the overrides, and then returns nil.
func awaitReplacement(c *inspect.Cluster, inPods inspect.Overrides) *procedure.Move {
	move := awaitConvergence(c)
	if move == nil && len(inPods) > 0 {
		move = new(procedure.Wait("waiting for the operator to replace the Pods"))
	}
	if move != nil && move.State == procedure.StateWait && len(inPods) > 0 {
		move.Summary += fmt.Sprintf(" (%s still on the override)", render.Count(len(inPods.Holders(c)), "Pod"))
	}
	return move
}

func noteValueFrom(c *inspect.Cluster, plan *procedure.Plan) *procedure.Plan {
	if c.Spec.Storage != nil && slices.ContainsFunc(c.Spec.Storage.Env, func(env corev1.EnvVar) bool {
		return env.ValueFrom != nil && !slices.Contains(inspect.ReservedNames(), env.Name)
	}) {
		plan.Note("spec.storage.env has another valueFrom entry. Operator v0.7.5 never reports such a cluster Ready, so the last step may not end.")
	}
	return plan
}

// assignments words a merge patch as "spec.a.b to 1".
func assignments(prefix string, patch procedure.Fields) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		if inner, ok := patch[name].(procedure.Fields); ok && len(inner) > 0 {
			all = append(all, assignments(prefix+name+".", inner)...)
		} else {
			value, _ := json.Marshal(patch[name]) // it came from JSON's own types
			all = append(all, fmt.Sprintf("%s%s to %s", prefix, name, value))
		}
	}
	return all
}
