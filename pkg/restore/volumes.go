package restore

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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

// provide makes a volume ready for its claim, unless that claim exists and has chosen another.
func (r *Restore) provide(s *inspect.Snapshot, it *item) []procedure.Write {
	volume, claim := inspect.Volumes.Get(s, "", it.Name), inspect.Claims.Get(s, it.partner.Namespace, it.partner.Name)
	switch {
	case r.dispensable(s, it), claim != nil && !asksFor(claim, it.Name, volume):
		return nil
	case volume == nil:
		return []procedure.Write{r.create(s, it)}
	}
	// A released volume still names the claim that is gone by its UID, which keeps a namesake waiting.
	ref := volume.Spec.ClaimRef
	reserved := ref != nil && ref.UID == ""
	var uid any
	if claim != nil {
		uid = string(claim.UID) // a claim that is Lost binds again only by its UID
		reserved = reserved && claim.Status.Phase != corev1.ClaimLost || ref != nil && ref.UID == claim.UID
	}
	if reserved {
		return nil
	}
	return []procedure.Write{procedure.Patch(it.resource, volume, "reserve it for "+it.partner.String(), procedure.Fields{"spec": procedure.Fields{
		"claimRef":                      procedure.Fields{"namespace": it.partner.Namespace, "name": it.partner.Name, "uid": uid, "resourceVersion": nil},
		"persistentVolumeReclaimPolicy": corev1.PersistentVolumeReclaimRetain,
	}})}
}

// asksFor reports whether a claim names a volume, or has none yet and selects it. The volume may be nil.
func asksFor(claim *corev1.PersistentVolumeClaim, name string, volume *corev1.PersistentVolume) bool {
	if claim.Spec.VolumeName != "" || volume == nil || copied(claim) {
		return claim.Spec.VolumeName == name
	}
	selector, err := metav1.LabelSelectorAsSelector(claim.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(volume.Labels))
}

func copied(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil
}

// claimObstacles say why a claim would not lead to its old data.
func (r *Restore) claimObstacles(s *inspect.Snapshot, it *item) (found inspect.Obstacles) {
	if it.partner == nil {
		return nil
	}
	claim, old := inspect.Claims.Get(s, it.Namespace, it.Name), inspect.Volumes.Get(s, "", it.partner.Name)
	const remake = "if it holds nothing that you need, delete the claim; this makes it again on its old volume"
	switch wanted := claim == nil || asksFor(claim, it.partner.Name, old); {
	case wanted && old == nil:
	case wanted && api.Deleting(old) && (claim == nil || claim.Status.Phase != corev1.ClaimBound):
		found.Add("", "%s cannot get its volume %s, which is being deleted", it, old.Name)
	case wanted:
		if ref := old.Spec.ClaimRef; ref != nil && (ref.Name != it.Name || ref.Namespace != it.Namespace) {
			found.Add("", "%s cannot get its volume %s, which now belongs to the claim %s/%s", it, old.Name, ref.Namespace, ref.Name)
		}
	case it.disposable || copied(claim):
	case claim.Spec.VolumeName == "" && claim.Spec.Selector == nil:
		found.Add(remake, "%s exists but names no volume and no source, so it would get an empty disk", it)
	case old != nil:
		found.Add(remake, "%s asks for another volume, while its old one, %s, is still there", it, old.Name)
	}
	return found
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
