package restore

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// addNode brings a node back under its old name. An Auto node keeps its labels and gets the new
// cluster as its owner, which is the form that the operator's own migration gives it.
func (r *Restore) addNode(m *inspect.Member, cluster *item) {
	it := r.add(inspect.Nodes.Resource, wholeOf(m.Node.ObjectMeta, m.Node.Source), stageNodes, m.Cluster)
	it.unset("metadata", "labels", api.LabelCycleSibling)
	if m.Node.Spec.Maintenance.Suspended {
		it.unset("spec", "maintenance")
		r.note("%s was suspended; it comes back running.", it)
	}
	if m.Backing() == inspect.Auto {
		it.owner = cluster
	}
	switch {
	case m.Backing() == inspect.External:
	case r.rebuilds(m.Cluster):
		it.unset("spec", "nodeId")
		for _, volume := range m.Node.Spec.Storage.Volumes() {
			if volume.ExistingClaim != "" {
				r.addEmptyClaim(m, volume.ExistingClaim)
			}
		}
	case m.ID() == "" && !r.anyBound(m): // it never started, so it has nothing to keep
	case !durable(m) && m.Stores():
		r.cannot(emptyStoreRemedy, "%s kept its metadata in an EmptyDir, so nothing of it can have survived", it)
	default:
		r.pinNode(it, m)
	}
}

func (r *Restore) anyBound(m *inspect.Member) bool {
	for _, name := range claimsOf(m) {
		if claim := inspect.Claims.Get(r.saved, m.Cluster.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
			return true
		}
	}
	return false
}

// pinNode names the old claims, which the operator would not adopt, and the old ID, so that a
// process on any other disk gets no role.
func (r *Restore) pinNode(it *item, m *inspect.Member) {
	if m.Backing() == inspect.Auto && m.Sibling() {
		r.cannot("restore a backup from before or after the cycle", "%s was half-way through replacing another node, and an Auto cluster cannot hold both", it)
	}
	if durable(m) && m.ID() != "" {
		it.id = m.ID()
		it.set(it.id, "spec", "nodeId")
	}
	storage, _ := it.manifest["spec"].(procedure.Fields)["storage"].(procedure.Fields)
	if storage == nil {
		return
	}
	pin := func(volume any, name string) any {
		fields, _ := volume.(procedure.Fields)
		if fields["type"] == api.VolumeEmptyDir {
			return volume
		}
		claim, _ := fields["existingClaim"].(string)
		if claim == "" {
			claim = fmt.Sprintf("%s-%s-0", name, m.Name)
		}
		r.addClaim(m.Cluster, claim)
		// Whatever shapes a new claim is refused beside an existing one. The size of a data path is also its capacity.
		pinned := procedure.Fields{"existingClaim": claim}
		for _, kept := range []string{"type", "size", "path", "readOnly"} {
			if value, ok := fields[kept]; ok {
				pinned[kept] = value
			}
		}
		return pinned
	}
	storage["metadata"] = pin(storage["metadata"], "metadata")
	if data, ok := storage["data"]; ok && m.Stores() {
		storage["data"] = pin(data, "data")
	}
	paths, _ := storage["dataPaths"].([]any)
	for i := range paths {
		paths[i] = pin(paths[i], fmt.Sprintf("data-%d", i))
	}
}

// addBareMember keeps the claim of an edge gateway's Pod, which its StatefulSet finds by name.
func (r *Restore) addBareMember(m *inspect.Member) {
	switch {
	case r.rebuilds(m.Cluster):
	case m.Stores():
		r.cannot("restore a backup taken after kubectl garage migrate statefulset",
			"%s ran as one StatefulSet, and a new cluster would start empty beside its claims", backup.Label(inspect.Clusters.Resource, api.RefTo(m.Cluster)))
	case r.anyBound(m):
		for _, name := range claimsOf(m) {
			if claim := r.addClaim(m.Cluster, name); claim.partner != nil {
				claim.disposable, claim.partner.disposable = true, true
			}
		}
	}
}

// addClaim binds a claim to its old volume. One whose volume the file lacks must already exist.
func (r *Restore) addClaim(c *inspect.Cluster, name string) *item {
	ref := api.Ref{Namespace: c.Namespace, Name: name}
	if known := r.planned[objectID{inspect.Claims.Kind, ref}]; known != nil {
		return known
	}
	var volume *corev1.PersistentVolume
	if saved := inspect.Claims.Get(r.saved, ref.Namespace, name); saved != nil {
		volume = inspect.Volumes.Get(r.saved, "", saved.Spec.VolumeName)
	}
	if volume == nil {
		return r.plan(&item{resource: inspect.Claims.Resource, Ref: ref, stage: stageClaims, cluster: c})
	}
	claim := r.add(inspect.Claims.Resource, r.kinds.of(inspect.Claims.Resource).Get(r.saved, ref.Namespace, name), stageClaims, c)
	claim.unset("spec", "dataSource")
	claim.unset("spec", "dataSourceRef")
	claim.set(volume.Spec.StorageClassName, "spec", "storageClassName") // or it would get the new default
	claim.partner = r.add(inspect.Volumes.Resource, r.kinds.of(inspect.Volumes.Resource).Get(r.saved, "", volume.Name), stageOwned, c)
	claim.partner.partner = claim
	claim.partner.set(procedure.Fields{"apiVersion": "v1", "kind": inspect.Claims.Kind, "namespace": ref.Namespace, "name": name}, "spec", "claimRef")
	claim.partner.set(string(corev1.PersistentVolumeReclaimRetain), "spec", "persistentVolumeReclaimPolicy")
	return claim
}

// addEmptyClaim asks for a new volume under the name that a node's spec insists on.
func (r *Restore) addEmptyClaim(m *inspect.Member, name string) {
	saved := r.kinds.of(inspect.Claims.Resource).Get(r.saved, m.Cluster.Namespace, name)
	if saved == nil {
		return
	}
	claim := r.add(inspect.Claims.Resource, saved, stageClaims, m.Cluster)
	claim.unset("metadata", "annotations")
	for _, field := range []string{"volumeName", "selector", "dataSource", "dataSourceRef"} {
		claim.unset("spec", field)
	}
}
