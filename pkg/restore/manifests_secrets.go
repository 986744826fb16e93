package restore

import (
	"cmp"
	"encoding/json/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// unknownRevision stands in for a revision of the static credentials that must not be kept. With
// none at all, the operator waits for the nodes' Pods, and those wait for its configuration.
const unknownRevision = "restored"

// addSecret plans a Secret of the file, or returns nil if the file lacks it.
func (r *Restore) addSecret(ref api.Ref, stage stage, owner *item) *item {
	saved := r.kinds.of(inspect.Secrets.Resource).Get(r.saved, ref.Namespace, ref.Name)
	if saved == nil {
		return nil
	}
	it := r.add(inspect.Secrets.Resource, saved, stage, nil)
	it.owner = owner
	return it
}

// addOwnedSecrets gives a cluster back the Secrets it controlled, so that its spec needs no change.
// The operator carries on from its snapshots when their sources are gone.
func (r *Restore) addOwnedSecrets(c *inspect.Cluster) {
	cluster := r.planned[objectID{api.KindCluster, api.RefTo(c)}]
	here := func(name string) api.Ref { return api.Ref{Namespace: c.Namespace, Name: name} }
	if own := backup.RPCSources(c)[0]; c.Shape() != api.ShapeHandle && r.addSecret(here(own.Name), stageOwned, cluster) == nil &&
		own == c.GeneratedRPCSecret() && (len(c.Members) > 0 || c.Annotations[api.AnnotationRPCFingerprint] != "") {
		r.plan(&item{resource: inspect.Secrets.Resource, Ref: here(own.Name), stage: stageOwned, owner: cluster})
	}
	if c.Shape() == api.ShapeHandle {
		return
	}
	snapshot := inspect.Secrets.Get(r.saved, c.Namespace, c.Annotations[api.AnnotationCredentialsSecret])
	if snapshot != nil && !r.rotating(c, snapshot) {
		r.addSecret(api.RefTo(snapshot), stageOwned, cluster)
		return
	}
	cluster.annotate(api.AnnotationCredentialsRevision, unknownRevision)
	cluster.annotate(api.AnnotationCredentialsSecret, nil)
	cluster.annotate(api.AnnotationCredentialsSources, nil)
}

// rotating reports whether the Admin token had changed and the operator had yet to take it up.
func (r *Restore) rotating(c *inspect.Cluster, snapshot *corev1.Secret) bool {
	ref := c.Spec.Admin.TokenRef
	if ref == nil {
		return false
	}
	token, err := r.saved.SecretValue(c.Namespace, api.SecretKey{Name: ref.Name, Key: cmp.Or(ref.Key, api.AdminTokenKey)})
	return err == nil && strings.TrimSpace(token) != strings.TrimSpace(string(snapshot.Data[api.AdminTokenKey]))
}

// addReferences plans the Secrets, ConfigMaps and further claims that the planned specs name.
func (r *Restore) addReferences() {
	for _, user := range slices.Clone(r.items) {
		if user.resource.Group != api.Group {
			continue
		}
		spec, _ := json.Marshal(user.manifest["spec"]) // it came from JSON
		named := backup.ReferencesIn(user.Namespace, spec)
		slices.SortFunc(named, func(a, b backup.Reference) int { return cmp.Compare(a.Name, b.Name) })
		for _, ref := range named {
			saved := r.kinds.of(ref.Resource).Get(r.saved, ref.Namespace, ref.Name)
			switch {
			case r.planned[objectID{ref.Resource.Kind, ref.Ref}] != nil:
			case ref.Resource == inspect.Claims.Resource:
				if user.cluster != nil && !r.rebuilds(user.cluster) {
					r.addClaim(user.cluster, ref.Name)
				}
			case saved != nil && !slices.Contains(r.namespaces, ref.Namespace):
				r.note("%s is outside the restored namespaces and is left out.", backup.Label(ref.Resource, ref.Ref))
			case saved != nil:
				// An Admin token makes a new value unless its Secret is there first; it is adopted afterwards.
				it := r.add(ref.Resource, saved, stageSources, nil)
				if owner := metav1.GetControllerOfNoCopy(saved); owner != nil {
					it.owner = r.planned[objectID{owner.Kind, api.Ref{Namespace: saved.Namespace, Name: owner.Name}}]
				}
			case r.file.Redacted && !ref.Optional:
				r.plan(&item{resource: ref.Resource, Ref: ref.Ref, stage: stageSources, owner: r.tokenWriting(ref.Ref)})
			}
		}
	}
}

// tokenWriting returns the GarageAdminToken that wrote a Secret, or nil.
func (r *Restore) tokenWriting(secret api.Ref) *item {
	for _, it := range r.items {
		if it.resource.Kind == inspect.AdminTokens.Kind && it.saved.Status.SecretRef != nil && it.saved.Status.SecretRef.In(it.Namespace) == secret {
			return it
		}
	}
	return nil
}
