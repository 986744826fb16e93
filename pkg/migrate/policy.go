package migrate

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const policyMemo procedure.Memo[policyRecord] = "migrate-layout-policy"

type policyRecord struct {
	baseline
	UIDs map[string]types.UID `json:"nodeUids"`
}

// LayoutPolicy hands the generated GarageNodes over to the user, for good.
type LayoutPolicy struct {
	Namespace, Name string
	// StorageOnly leaves the gateways to the operator.
	StorageOnly bool
}

// Needs implements procedure.Procedure.
func (p *LayoutPolicy) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(),
		Rights: slices.Concat(procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Nodes.Resource, "patch"))}
}

// Next implements procedure.Procedure.
func (p *LayoutPolicy) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.Name, policyMemo, p.next)
}

func (p *LayoutPolicy) next(c *inspect.Cluster, record *policyRecord) procedure.Move {
	if c.Spec.Storage == nil {
		return procedure.Refuse("there are no GarageNodes to hand over",
			inspect.Obstaclef("", "%s has no storage tier; on an edge gateway, Manual only leaves the StatefulSet running unmanaged", c.Name))
	}
	if c.AutoStorage() || !p.StorageOnly && c.Policy(api.TierGateway) == api.PolicyAuto {
		return p.handOver(c)
	}
	plan := (&procedure.Plan{}).Step("remove the label %s from the nodes, because it would block a later cycle", api.LabelAutoSlot)
	var unlabel []procedure.Write
	for _, m := range c.Members {
		switch {
		case m.Backing() == inspect.Auto && c.Policy(m.Tier()) == api.PolicyManual:
			return procedure.Wait("waiting for the operator to let go of %s", m.Name).With(plan)
		case m.Backing() == inspect.Manual && m.Node.Labels[api.LabelAutoSlot] != "" && !m.Sibling() && record != nil:
			unlabel = append(unlabel, procedure.Patch(inspect.Nodes.Resource, m.Node, "remove the label of its Auto slot",
				procedure.Fields{"metadata": procedure.Fields{"labels": procedure.Fields{api.LabelAutoSlot: nil}}}))
		}
	}
	if record == nil {
		return procedure.Done("nothing to do: the layout policy of %s is already Manual", c.Name)
	}
	if c.Status.Conditions.Get(api.StorageTopologyReady).Present() {
		return procedure.Wait("waiting for the operator to stop managing the topology").With(plan)
	}
	if move := awaitConvergence(c); move != nil {
		return move.With(plan)
	}
	if len(unlabel) > 0 {
		return procedure.Act(plan, unlabel...)
	}
	identities := record.compare(c)
	changed := identities.changes(c)
	for _, name := range slices.Sorted(maps.Keys(record.UIDs)) {
		if m := c.Member(name); m != nil && m.Node != nil && m.Node.UID != record.UIDs[name] {
			changed.Add(c.Command("nodes", "--live"), "%s was deleted and made again", m.Object())
		}
	}
	if len(changed) > 0 {
		return procedure.Fail("the policy is Manual, and not every node was handed over as it was", changed...).Showing(identities).Then(policyMemo.Forget(c)...)
	}
	return procedure.Done("%s of %s now belong to you; add their manifests to your source", render.Count(len(record.UIDs), "GarageNode"), c.Name).
		Showing(identities).Then(policyMemo.Forget(c)...)
}

func (p *LayoutPolicy) handOver(c *inspect.Cluster) procedure.Move {
	found := unsettled(c)
	if c.AutoStorage() && !c.Status.Conditions.Get(api.LegacySTSMigrated).True() {
		found.Add(c.Command("migrate", "statefulset"), "%s is not True, and Manual would skip that migration for good", api.LegacySTSMigrated)
	}
	if !p.StorageOnly && c.Spec.Gateway != nil && c.Spec.Gateway.Metadata != nil {
		found.Add(c.Command("migrate", "layout-policy", "--storage-only"), "a Manual cluster may not have spec.gateway.metadata, and that cannot be removed while gateways run")
	}
	if len(found) > 0 {
		return procedure.Refuse("the nodes cannot be handed over now", found...)
	}
	field, spec := "spec.layoutPolicy", procedure.Fields{"layoutPolicy": api.PolicyManual}
	if p.StorageOnly {
		field, spec = "spec.storage.layoutPolicy", procedure.Fields{"storage": spec}
	} else if c.Spec.Storage.LayoutPolicy == api.PolicyAuto {
		field, spec["storage"] = field+" and spec.storage.layoutPolicy", maps.Clone(spec)
	}
	record := &policyRecord{baseline{begin(c), idsOf(c)}, map[string]types.UID{}}
	for _, m := range c.Members {
		if m.Backing() == inspect.Auto && (m.Stores() || !p.StorageOnly) {
			record.UIDs[m.Name] = m.Node.UID
		} else {
			delete(record.IDs, m.Name)
		}
	}
	plan := (&procedure.Plan{Confirm: &procedure.Confirmation{Name: c.Name, Why: "gives up the Auto layout policy for good"}}).
		OneWay("set %s: Manual", field).
		Step("wait for the operator to let go of %s; no Pod restarts", render.Names(slices.Sorted(maps.Keys(record.UIDs)))).
		Step("remove the label %s from them, because it would block a later cycle", api.LabelAutoSlot).
		Note("From then on the cluster's replicas and volumes no longer apply to them, and a manifest that replaces the cluster must say Manual too.").
		GitEdit(c, "set "+field+": Manual, and add the GarageNodes")
	return procedure.Act(plan, policyMemo.In(patchCluster(c, "set "+field+": Manual", procedure.Fields{"spec": spec}), record))
}
