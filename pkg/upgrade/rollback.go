package upgrade

import (
	"cmp"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Rollback says whether the operator can go back to a series of releases.
type Rollback struct {
	To string `json:"to"`
	// Possible is nil when it is not known.
	Possible *bool  `json:"possible"`
	Why      string `json:"why,omitempty"`
}

// judgeRollback looks for what an older operator would misread or drop.
func (r *Report) judgeRollback(in *Installation, clusters []*inspect.Cluster, partial bool) {
	var running int
	for _, pod := range in.Pods {
		generation, known := pod.generation()
		if !known {
			generation = currentGeneration
		}
		running = max(running, generation)
	}
	var v6, v5, v4 string
	for _, c := range clusters {
		if why := newerThanV6(c); why != "" {
			v6 = cmp.Or(v6, api.RefTo(c).String()+" "+why)
		}
		if slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return m.Backing() == inspect.Auto }) {
			v5 = cmp.Or(v5, api.RefTo(c).String()+" runs as GarageNodes, and v0.5 would start one StatefulSet beside them")
		}
	}
	if crd := in.CRD(clusterCRD); crd != nil && slices.Contains(crd.Status.StoredVersions, v1beta2) {
		v4 = "GarageClusters are stored as v1beta2, which it cannot read"
	}
	for _, series := range []struct {
		name, obstacle string
		leftAt         int
	}{{"v0.6", v6, currentGeneration}, {"v0.5", cmp.Or(v5, v6), currentGeneration - 1}, {"v0.4", cmp.Or(v4, v5, v6), currentGeneration - 2}} {
		switch {
		case running < series.leftAt && (series.name != "v0.5" || v5 == ""): // v0.6.0 to v0.6.5 have the generation of v0.5
		case series.obstacle != "":
			r.Rollback = append(r.Rollback, Rollback{series.name, new(false), series.obstacle})
		case partial:
			r.Rollback = append(r.Rollback, Rollback{series.name, nil, "not every cluster was examined"})
		default:
			r.Rollback = append(r.Rollback, Rollback{series.name, new(true), "keep the newer CRDs"})
		}
	}
}

// newerThanV6 names what an operator of v0.6 would drop from the cluster, or is empty.
func newerThanV6(c *inspect.Cluster) string {
	switch {
	case c.Status.StorageDrain != nil || c.Status.StorageRollout != nil:
		return "has a drain or a rollout open, whose record it would drop"
	case c.Spec.Storage != nil && len(c.Spec.Storage.NodeLocalPools) > 0:
		return "uses node-local pools, which it would drop"
	case c.Spec.DeletionPolicy != "" || c.SpecTree()["zoneFrom"] != nil || c.Spec.LayoutManagement.Drain.UnverifiedPeersPolicy == api.AssumeConsistent:
		return "sets deletionPolicy, zoneFrom or layoutManagement.drain, which it would drop"
	}
	return ""
}
