package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	baseline
	GitEdits []string `json:"gitEdits"`
}

// orNew returns a copy of the record, or begins one.
func (r *overrideRecord) orNew(c *inspect.Cluster) *overrideRecord {
	if r != nil {
		return &overrideRecord{r.baseline, slices.Clone(r.GitEdits)}
	}
	r = &overrideRecord{baseline: newBaseline(c)}
	// Only Garage knows the ID of an edge gateway, and it is not asked at the end.
	maps.DeleteFunc(r.IDs, func(name, _ string) bool { return c.Member(name).Node == nil })
	return r
}

func (r *overrideRecord) note(edit string) {
	if !slices.Contains(r.GitEdits, edit) {
		r.GitEdits = append(r.GitEdits, edit)
	}
}

func (r *overrideRecord) gitEdit() string { return strings.Join(r.GitEdits, "; ") }

func (r *overrideRecord) conclude(c *inspect.Cluster, summary string) procedure.Move {
	if r == nil { // begun by hand, so there is nothing to compare with
		return procedure.Done("%s", summary)
	}
	nodes := r.compare(c)
	return nodes.conclude(c, "%s", summary).Showing(&OverrideRemoved{nodes, r.GitEdits})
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
		found.Add("upgrade the operator, or give it a few minutes to reach this cluster, and run this again",
			"no operator of v0.7.0 or later has reconciled the cluster; an older one would restart all storage Pods at once")
	}
	for _, m := range c.Members {
		if m.Node != nil && m.Node.Spec.Maintenance.Suspended {
			found.Add(m.Command("resume"), "%s is suspended, and the rollout would wait for it", m.Name)
		}
		if m.Cycling() {
			found.Add(c.Command("status"), "%s is being cycled, and its spec cannot be edited until that ends", m.Name)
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
func unreadyPods(c *inspect.Cluster) (found inspect.Obstacles) {
	for _, m := range c.Members {
		if m.Backing() != inspect.External && !inspect.PodReady(m.Pod) {
			found.Add(m.Look(), "the Pod of %s %s", m.Name, inspect.TroubleOf(m.Pod, c.Snapshot.Now).Text)
		}
	}
	if len(c.Members) == 0 {
		found.Add(c.Command("status"), "no Garage Pod is running, so nothing shows what the store runs on")
	}
	return found
}

// envOverrides keeps those that migrate env removes.
func envOverrides(all inspect.Overrides) inspect.Overrides {
	return slices.DeleteFunc(slices.Clone(all), func(o inspect.Override) bool {
		return o.Class != inspect.OverrideEnvFrom && o.Class != inspect.OverrideCredential
	})
}

// envFirst is the obstacle that those are to the other two migrations.
func envFirst(c *inspect.Cluster) (found inspect.Obstacles) {
	if blocking := envOverrides(c.Overrides()); len(blocking) > 0 {
		found.Add(c.Command("migrate", "env"), "%s also set other credentials or an unsafe envFrom, which block the operator first", render.Names(blocking.Holders(c)))
	}
	return found
}

// configBlocks reports whether an override of the config file is in a spec, or in a Pod and not yet acknowledged.
func configBlocks(c *inspect.Cluster) bool {
	config := c.Overrides().Of(inspect.OverrideConfig)
	return len(config.InSpecs()) > 0 || len(config) > 0 && !acknowledged(c)
}

// nextMigration is the command for the overrides that keep the operator blocked after those of migrate env, or empty.
func nextMigration(c *inspect.Cluster) string {
	switch {
	case configBlocks(c):
		return c.Command("migrate", "config")
	case len(c.Overrides().Of(inspect.OverrideRPC)) > 0:
		return c.Command("migrate", "rpc-secret")
	}
	return ""
}

// removals deletes entries from the specs that hold them: the GarageNodes first, because the
// operator does not sync their copies while it is blocked, and the cluster last, which wakes it.
func removals(c *inspect.Cluster, overrides inspect.Overrides, what string) (writes []procedure.Write) {
	held := map[*api.Node]inspect.Overrides{}
	for _, o := range overrides.InSpecs() {
		held[o.Node] = append(held[o.Node], o)
	}
	for _, m := range c.Members {
		if m.Node != nil && held[m.Node] != nil {
			writes = append(writes, replaceEntries(c, inspect.Nodes.Resource, m.Node, what, "", held[m.Node]))
		}
	}
	if held[nil] != nil {
		writes = append(writes, replaceEntries(c, inspect.Clusters.Resource, c, what, "", held[nil]))
	}
	return writes
}

// replaceEntries removes overrides, and puts the slices of an envFrom source where it stood, which keeps their precedence.
func replaceEntries(c *inspect.Cluster, resource kube.Resource, object metav1.Object, what, root string, overrides inspect.Overrides) procedure.Write {
	w := procedure.Remove(resource, object, what)
	for _, o := range slices.Backward(overrides) {
		w = w.Operation("remove", root+o.Path, nil).Hiding(o.Env.Value)
		if o.Class == inspect.OverrideEnvFrom {
			copies, _ := slicesOf(c, o.EnvFrom) // planCopies has reported any error
			for _, copied := range slices.Backward(copies) {
				w = w.Operation("add", root+o.Path, copied.source())
			}
		}
	}
	return w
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
	if c.IndirectVariable() != "" {
		plan.Note("spec.storage.env has another valueFrom entry. Operator v0.7.5 never reports such a cluster Ready, so the last step may not end.")
	}
	return plan
}
