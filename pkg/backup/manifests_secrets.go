package backup

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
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
	if own := rpcSources(c)[0]; c.Shape() != api.ShapeHandle && r.addSecret(here(own.Name), stageOwned, cluster) == nil &&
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
		named := referencesIn(user.Namespace, spec)
		slices.SortFunc(named, func(a, b reference) int { return cmp.Compare(a.Name, b.Name) })
		for _, ref := range named {
			saved := r.kinds.of(ref.resource).Get(r.saved, ref.Namespace, ref.Name)
			switch {
			case r.planned[objectID{ref.resource.Kind, ref.Ref}] != nil:
			case ref.resource == inspect.Claims.Resource:
				if user.cluster != nil && !r.rebuilds(user.cluster) {
					r.addClaim(user.cluster, ref.Name)
				}
			case saved != nil:
				// An Admin token makes a new value unless its Secret is there first; it is adopted afterwards.
				it := r.add(ref.resource, saved, stageSources, nil)
				if owner := metav1.GetControllerOfNoCopy(saved); owner != nil {
					it.owner = r.planned[objectID{owner.Kind, api.Ref{Namespace: saved.Namespace, Name: owner.Name}}]
				}
			case r.file.Redacted && !ref.optional:
				r.plan(&item{resource: ref.resource, Ref: ref.Ref, stage: stageSources, owner: r.tokenWriting(ref.Ref)})
			}
		}
	}
}

// tokenWriting returns the GarageAdminToken that wrote a Secret, or nil.
func (r *Restore) tokenWriting(secret api.Ref) *item {
	for _, it := range r.items {
		var token struct {
			Status struct {
				SecretRef api.Ref `json:"secretRef"`
			} `json:"status"`
		}
		if it.resource.Kind == adminTokens.Kind && it.saved.Decode(&token) == nil && token.Status.SecretRef.In(it.Namespace) == secret {
			return it
		}
	}
	return nil
}

// keySpec is what decides a key's credentials.
type keySpec struct {
	Spec struct {
		Name   string `json:"name"`
		Import *struct {
			SecretRef *api.Ref `json:"secretRef"`
			IDKey     string   `json:"accessKeyIdKey"`
		} `json:"importKey"`
		Template struct {
			SecretKey string `json:"secretAccessKeyKey"`
		} `json:"secretTemplate"`
	} `json:"spec"`
}

// pinKey makes sure that a key gets its old credentials. The operator would silently make new ones.
func (r *Restore) pinKey(it *item) {
	key := inspect.Keys.Get(r.saved, it.Namespace, it.Name)
	it.id = key.Status.AccessKeyID
	if r.rebuilds(it.cluster) {
		r.nameBuckets(it)
	}
	var spec keySpec
	_ = it.saved.Decode(&spec) // a form that we do not know is imported, which is always right
	output := cmp.Or(key.Status.SecretRef, &api.Ref{Name: key.Name}).In(key.Namespace)
	if secret := inspect.Secrets.Get(r.saved, output.Namespace, output.Name); secret != nil && metav1.IsControlledBy(secret, key) {
		r.addSecret(output, stageDependants, it).adoptOnly = true
	}
	if it.id == "" || r.file.Redacted || r.keepsID(it, key, spec) {
		return
	}
	value, err := r.saved.SecretValue(output.Namespace, api.SecretKey{Name: output.Name, Key: cmp.Or(spec.Spec.Template.SecretKey, api.SecretAccessKeyKey)})
	if err != nil {
		r.cannot("", "%s would get new credentials, and the file lacks its old ones: %v", it, err)
		return
	}
	name := key.Name[:min(len(key.Name), 240)] + "-restored"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	r.plan(&item{resource: inspect.Secrets.Resource, Ref: api.Ref{Namespace: key.Namespace, Name: name}, stage: stageSources, only: it, manifest: procedure.Fields{
		"apiVersion": "v1", "kind": inspect.Secrets.Kind, "metadata": procedure.Fields{"namespace": key.Namespace, "name": name},
		"data": procedure.Fields{api.AccessKeyIDKey: encode(it.id), api.SecretAccessKeyKey: encode(value)},
	}})
	it.set(procedure.Fields{"secretRef": procedure.Fields{"name": name}}, "spec", "importKey")
	r.note("%s would get new credentials, so it imports its old ones from secret/%s.", it, name)
}

// keepsID reports whether the key's own spec leads to its old ID.
func (r *Restore) keepsID(it *item, key *api.Key, spec keySpec) bool {
	if source := spec.Spec.Import; source != nil {
		if source.SecretRef == nil {
			return true
		}
		id, _ := r.saved.SecretValue(key.Namespace, api.SecretKey{Name: source.SecretRef.Name, Key: cmp.Or(source.IDKey, api.AccessKeyIDKey)})
		return id == it.id
	}
	secret, err := rpcSecret(it.cluster, rpcSources(it.cluster)...)
	return err == nil && r.derives(secret, it, spec)
}

func (r *Restore) derives(secret api.RPCSecret, it *item, spec keySpec) bool {
	key := inspect.Keys.Get(r.saved, it.Namespace, it.Name)
	// Old operators derived the ID from spec.name. That one is still adopted, but never made.
	return derivedKeyID(secret, key, key.Name) == it.id || !r.rebuilds(it.cluster) && derivedKeyID(secret, key, spec.Spec.Name) == it.id
}

// nameBuckets replaces the bucket IDs in a key's permissions, which an empty store does not have.
func (r *Restore) nameBuckets(it *item) {
	permissions, _ := it.manifest["spec"].(procedure.Fields)["bucketPermissions"].([]any)
	for _, entry := range permissions {
		permission, _ := entry.(procedure.Fields)
		id, _ := permission["bucketId"].(string)
		if id == "" {
			continue
		}
		i := slices.IndexFunc(it.cluster.Buckets, func(b *api.Bucket) bool { return b.Status.BucketID == id && b.Status.GlobalAlias != "" })
		if i < 0 {
			r.note("%s has rights on the bucket %s, which an empty store will not have.", it, api.ShortID(id))
			continue
		}
		delete(permission, "bucketId")
		permission["globalAlias"] = it.cluster.Buckets[i].Status.GlobalAlias
	}
}
