package backup

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// moved reports whether a cluster's store comes to a Kubernetes cluster that knows none of its volumes.
func (r *Restore) moved(s *inspect.Snapshot, c *inspect.Cluster) bool {
	if p := ours(s.Cluster(api.RefTo(c))); p != nil {
		return p.Moved
	}
	return !slices.ContainsFunc(r.items, func(it *item) bool {
		return it.partner != nil && it.cluster.Store == c.Store && r.live(s, it) != nil
	})
}

// dispensable reports an edge gateway's claim or volume whose disk went with its cluster, as it does
// by default. The gateway then gets a new one.
func (r *Restore) dispensable(s *inspect.Snapshot, it *item) bool {
	volume := it
	if it.resource == inspect.Claims.Resource {
		volume = it.partner
	}
	return it.disposable && r.live(s, volume) == nil && !r.moved(s, it.cluster)
}

// provide makes a volume ready for its claim, unless that claim exists.
func (r *Restore) provide(s *inspect.Snapshot, it *item) []procedure.Write {
	switch volume := inspect.Volumes.Get(s, "", it.Name); {
	case r.live(s, it.partner) != nil && (volume != nil || inspect.Claims.Get(s, it.partner.Namespace, it.partner.Name).Spec.VolumeName != it.Name), r.dispensable(s, it):
		return nil
	case volume == nil:
		return []procedure.Write{r.create(s, it)}
	case volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != "":
		return []procedure.Write{procedure.Patch(it.resource, volume, "reserve it for "+it.partner.String(), procedure.Fields{"spec": procedure.Fields{
			"claimRef":                      procedure.Fields{"namespace": it.partner.Namespace, "name": it.partner.Name, "uid": nil, "resourceVersion": nil},
			"persistentVolumeReclaimPolicy": corev1.PersistentVolumeReclaimRetain,
		}})}
	}
	return nil
}

// claimObstacle says why a claim would not lead to its old data, or is empty.
func (r *Restore) claimObstacle(s *inspect.Snapshot, it *item) string {
	claim := inspect.Claims.Get(s, it.Namespace, it.Name)
	if it.partner == nil || it.disposable && claim != nil {
		return ""
	}
	old := inspect.Volumes.Get(s, "", it.partner.Name)
	if claim == nil {
		switch {
		case old != nil && api.Deleting(old):
			return "cannot get its volume " + old.Name + ", which is being deleted"
		case old != nil && old.Spec.ClaimRef != nil && (old.Spec.ClaimRef.Name != it.Name || old.Spec.ClaimRef.Namespace != it.Namespace):
			return "cannot get its volume " + old.Name + ", which now belongs to the claim " + old.Spec.ClaimRef.Namespace + "/" + old.Spec.ClaimRef.Name
		}
		return ""
	}
	switch copied := claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil; {
	case claim.Spec.VolumeName == it.partner.Name || copied:
	case claim.Spec.VolumeName == "" && claim.Spec.Selector == nil:
		return "exists but names no volume and no source, so it would get an empty disk"
	case old != nil && claim.Spec.VolumeName != "":
		return "is on the volume " + claim.Spec.VolumeName + ", while its old one, " + old.Name + ", is still there"
	}
	return ""
}

// oldDisks names what is left of a store that is about to start empty.
func (r *Restore) oldDisks(s *inspect.Snapshot, c *inspect.Cluster) (left []string) {
	for _, saved := range slices.Concat(c.Claims()) {
		// Once the new cluster exists, a claim of the same name is its own.
		if claim := inspect.Claims.Get(s, saved.Namespace, saved.Name); claim != nil && (claim.UID == saved.UID || s.Cluster(api.RefTo(c)) == nil) {
			left = append(left, inspect.Claims.Object(saved.Name))
		} else if inspect.Volumes.Get(s, "", saved.Spec.VolumeName) != nil {
			left = append(left, inspect.Volumes.Object(saved.Spec.VolumeName))
		}
	}
	return left
}
