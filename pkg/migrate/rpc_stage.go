package migrate

import (
	"cmp"
	"encoding/base64"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// LabelReplaces marks a Secret that keeps a value we overwrote, and names the cluster.
const LabelReplaces = api.PluginPrefix + "replaced-rpc-secret-of"

// documentedRef is the reference that the operator's guide would set: the Secret that the
// override already reads, or a new one.
func documentedRef(c *inspect.Cluster) api.SecretKey {
	for _, o := range c.Overrides().Of(inspect.OverrideRPC) {
		if ref := o.SecretRef(); ref != nil {
			return *ref
		}
	}
	return api.SecretKey{Name: c.Name + "-rpc", Key: api.RPCSecretKey}
}

// presentRef is the source that admission has on record. Naming it changes nothing in admission's
// eyes, so it is admitted where the documented reference is not.
func presentRef(c *inspect.Cluster) *api.SecretKey {
	if to := c.Spec.ConnectTo; to != nil && (to.RPCSecretRef != nil || to.ClusterRef != nil) {
		return to.RPCSecretRef
	}
	return new(c.GeneratedRPCSecret())
}

func keptName(ref api.SecretKey) string { return ref.Name + "-replaced" }

func stagePatch(c *inspect.Cluster, ref api.SecretKey, record *rpcRecord) procedure.Write {
	w := patchCluster(c, "ask the operator to verify secret/"+ref.Name, procedure.Set("spec.network.rpcSecretRef", ref))
	return rpcMemo.In(w.Annotating(annotate.MigrateLegacyRPCSecret, api.True), record)
}

// stage puts the active value where admission lets the reference point, and asks for the proof.
// It returns nil once that is so.
func (p *RPCSecret) stage(c *inspect.Cluster, active api.RPCSecret, record *rpcRecord) *procedure.Move {
	ref := c.Spec.Network.RPCSecretRef
	if ref == nil {
		documented := documentedRef(c)
		if !p.documented.tried {
			return new(p.documented.try(stagePatch(c, documented, record).Hiding(active.Reveal())))
		}
		if ref = &documented; p.documented.refusal != nil {
			ref = presentRef(c)
		}
	}
	if ref == nil {
		return new(procedure.Refuse("this edge gateway cannot be migrated under this operator", inspect.Obstaclef(
			"go back to operator v0.6, set spec.network.rpcSecretRef there and remove the override", "it inherits its RPC secret through clusterRef, and admission lets no reference replace that: %v", p.documented.refusal)))
	}
	plan := &procedure.Plan{}
	writes, obstacle := fill(c, *ref, active, plan, p.documented.refusal != nil || c.Spec.Network.RPCSecretRef != nil)
	if obstacle != nil {
		return new(procedure.Refuse("the RPC secret cannot be staged", *obstacle))
	}
	if c.Spec.Network.RPCSecretRef == nil || c.Annotations[annotate.MigrateLegacyRPCSecret] != api.True {
		writes = append(writes, stagePatch(c, *ref, record).Hiding(active.Reveal()))
		plan.OneWay("Point spec.network.rpcSecretRef at %s, and ask the operator to verify it", ref)
	}
	if len(writes) == 0 {
		return nil
	}
	if p.documented.refused() {
		plan.Note("Admission refuses the documented staging in secret/%s, so this uses the only Secret that it admits.", documentedRef(c).Name)
	}
	return new(procedure.Act(afterStaging(c, plan, *ref), writes...))
}

// fill returns the writes that make a Secret hold the active value. It replaces another value only
// where the reference cannot point elsewhere, and keeps what it replaces.
func fill(c *inspect.Cluster, ref api.SecretKey, active api.RPCSecret, plan *procedure.Plan, forced bool) ([]procedure.Write, *inspect.Obstacle) {
	secret := inspect.Secrets.Get(c.Snapshot, c.Namespace, ref.Name)
	if secret == nil {
		plan.Step("Create secret/%s with the RPC secret that the Pods use (fingerprint %s)", ref.Name, active)
		return []procedure.Write{createSecret(c, ref, []byte(active.Reveal()), "hold the RPC secret", nil)}, nil
	}
	old, held := secret.Data[ref.Key]
	value, err := api.ParseRPCSecret(string(old))
	holds := "fingerprint " + value.String()
	switch {
	case err == nil && value == active:
		return nil, nil
	case err != nil:
		holds = "no valid RPC secret"
	}
	if !forced || *cmp.Or(secret.Immutable, new(bool)) {
		return nil, new(inspect.Obstaclef("make it hold the value that the Pods use",
			"secret/%s has %s, but the Pods use %s, and it is immutable or not this cluster's to change", ref.Name, holds, active))
	}
	var writes []procedure.Write
	if kept := inspect.Secrets.Get(c.Snapshot, c.Namespace, keptName(ref)); held && kept == nil {
		plan.Step("Keep the present value of secret/%s (%s) in secret/%s", ref.Name, holds, keptName(ref))
		writes = append(writes, createSecret(c, api.SecretKey{Name: keptName(ref), Key: ref.Key}, old, "keep the value of secret/"+ref.Name, map[string]string{LabelReplaces: c.Name}))
	} else if held && string(kept.Data[ref.Key]) != string(old) {
		return nil, new(inspect.Obstaclef("save it under another name and delete it", "secret/%s, where the replaced value would be kept, already holds something else", kept.Name))
	}
	plan.Step("Put the RPC secret that the Pods use (fingerprint %s) into secret/%s; no Pod restarts", active, ref.Name)
	plan.GitEdit(secret, "give "+ref.String()+" the value that the Pods use")
	if !metav1.IsControlledBy(secret, c) {
		plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "changes your own secret/" + ref.Name + ", which has " + holds + " while the Pods use " + active.String() + ", and which others may read"}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(active.Reveal()))
	return append(writes, procedure.Patch(inspect.Secrets.Resource, secret, "hold the RPC secret that the Pods use",
		procedure.Fields{"data": procedure.Fields{ref.Key: encoded}}).Hiding(encoded, active.Reveal())), nil
}

func createSecret(c *inspect.Cluster, ref api.SecretKey, value []byte, what string, labels map[string]string) procedure.Write {
	secret := &corev1.Secret{Data: map[string][]byte{ref.Key: value}}
	secret.APIVersion, secret.Kind, secret.Name, secret.Namespace = "v1", inspect.Secrets.Kind, ref.Name, c.Namespace
	secret.Labels = map[string]string{api.LabelManagedBy: api.Plugin}
	maps.Copy(secret.Labels, labels)
	return procedure.Create(inspect.Secrets.Resource, c.Namespace, ref.Name, what, secret).Hiding(string(value), base64.StdEncoding.EncodeToString(value))
}
