package restore

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// keySpec is what decides a key's credentials.
type keySpec struct {
	Name   string `json:"name"`
	Import *struct {
		SecretRef *api.Ref `json:"secretRef"`
		IDKey     string   `json:"accessKeyIdKey"`
		SecretKey string   `json:"secretAccessKeyKey"`
	} `json:"importKey"`
	Template api.SecretTemplate `json:"secretTemplate"`
}

func keySpecOf(key *whole) keySpec {
	var object struct {
		Spec keySpec `json:"spec"`
	}
	_ = key.Decode(&object) // a form that we do not know is imported, which is always right
	return object.Spec
}

// pinKey makes sure that a key gets its old credentials. The operator would silently make new ones.
func (r *Restore) pinKey(it *item) {
	key, spec := it.saved, keySpecOf(it.saved)
	it.id = key.id()
	if r.rebuilds(it.cluster) {
		r.nameBuckets(it)
	}
	output := cmp.Or(key.Status.SecretRef, &api.Ref{Name: key.Name}).In(key.Namespace)
	if secret := inspect.Secrets.Get(r.saved, output.Namespace, output.Name); secret != nil && metav1.IsControlledBy(secret, key) {
		r.addSecret(output, stageDependants, it).adoptOnly = true
	}
	if it.id == "" || r.file.Redacted || r.keepsID(it, spec) {
		return
	}
	value, err := r.saved.SecretValue(output.Namespace, api.SecretKey{Name: output.Name, Key: cmp.Or(spec.Template.SecretAccessKeyKey, api.SecretAccessKeyKey)})
	if err != nil {
		if value = r.importedSecret(it, spec); value == "" {
			r.cannot("", "%s would get new credentials, and the file lacks its old ones: %v", it, err)
			return
		}
	}
	name := key.Name[:min(len(key.Name), 240)] + "-restored"
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	r.plan(&item{resource: inspect.Secrets.Resource, Namespace: key.Namespace, Name: name, stage: stageSources, only: it, manifest: procedure.Fields{
		"apiVersion": "v1", "kind": inspect.Secrets.Kind, "metadata": procedure.Fields{"namespace": key.Namespace, "name": name},
		"data": procedure.Fields{api.AccessKeyIDKey: encode(it.id), api.SecretAccessKeyKey: encode(value)},
	}})
	it.set(procedure.Fields{"secretRef": procedure.Fields{"name": name}}, "spec", "importKey")
	r.note("%s would get new credentials, so it imports its old ones from secret/%s.", it, name)
}

// keepsID reports whether the key's own spec leads to its old ID.
func (r *Restore) keepsID(it *item, spec keySpec) bool {
	if spec.Import == nil {
		secret, err := backup.RPCSecret(it.cluster, backup.RPCSources(it.cluster)...)
		return err == nil && r.derives(secret, it, spec)
	}
	// Operators from v0.7 on refuse a source in another namespace.
	source := spec.Import.SecretRef
	return source == nil || source.In(it.Namespace).Namespace == it.Namespace && r.importedSecret(it, spec) != ""
}

// importedSecret is the secret access key in the Secret that a key imports from, if that still holds its ID.
func (r *Restore) importedSecret(it *item, spec keySpec) string {
	if spec.Import == nil || spec.Import.SecretRef == nil {
		return ""
	}
	entry := func(key string) string {
		source := spec.Import.SecretRef.In(it.Namespace)
		value, _ := r.saved.SecretValue(source.Namespace, api.SecretKey{Name: source.Name, Key: key})
		return value
	}
	if entry(cmp.Or(spec.Import.IDKey, api.AccessKeyIDKey)) != it.id {
		return ""
	}
	return entry(cmp.Or(spec.Import.SecretKey, api.SecretAccessKeyKey))
}

func (r *Restore) derives(secret api.RPCSecret, it *item, spec keySpec) bool {
	// Old operators derived the ID from spec.name. That one is still adopted, but never made.
	return derivedKeyID(secret, it.saved, it.Name) == it.id || !r.rebuilds(it.cluster) && derivedKeyID(secret, it.saved, spec.Name) == it.id
}

// derivedKeyID is the ID that the operator gives a key of that name.
func derivedKeyID(secret api.RPCSecret, key *whole, name string) string {
	if nonce := key.Annotations[api.AnnotationKeyNonce]; nonce != "" {
		name += "\x00replacement:" + nonce
	}
	mac := hmac.New(sha256.New, secret[:])
	_, _ = fmt.Fprintf(mac, "ak:%s/%s", key.Namespace, name)
	return "GK" + hex.EncodeToString(mac.Sum(nil)[:12])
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
		buckets := r.objects(inspect.Buckets.Resource)
		i := slices.IndexFunc(buckets, func(b *whole) bool { return b.id() == id && b.Status.GlobalAlias != "" })
		if i < 0 {
			r.note("%s has rights on the bucket %s, which an empty store will not have.", it, api.ShortID(id))
			continue
		}
		delete(permission, "bucketId")
		permission["globalAlias"] = buckets[i].Status.GlobalAlias
	}
}
