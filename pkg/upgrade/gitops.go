package upgrade

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Owner is the Argo CD or Flux object that installs the CRDs.
type Owner struct {
	Object string `json:"object"`
	// Converged is nil when the object could not be read.
	Converged *bool  `json:"converged"`
	Detail    string `json:"detail,omitempty"`
}

func (o Owner) String() string {
	switch {
	case o.Converged == nil:
		return fmt.Sprintf("Whether %s has converged is unknown: %s.", o.Object, o.Detail)
	case *o.Converged:
		return o.Object + " has converged."
	}
	return fmt.Sprintf("%s has not converged: %s.", o.Object, o.Detail)
}

// OwnerKinds are the objects that may own a CRD: Argo CD's, then Flux's.
func OwnerKinds() []kube.Resource {
	return []kube.Resource{
		{Group: "argoproj.io", Version: "v1alpha1", Plural: "applications", Kind: "Application"},
		{Group: "helm.toolkit.fluxcd.io", Version: "v2", Plural: "helmreleases", Kind: "HelmRelease"},
		{Group: "kustomize.toolkit.fluxcd.io", Version: "v1", Plural: "kustomizations", Kind: "Kustomization"},
	}
}

// ownerOf follows the marks that Argo CD and Flux leave. Argo CD's need not name a namespace.
func ownerOf(o metav1.Object) (resource kube.Resource, ref api.Ref) {
	labels := o.GetLabels()
	kinds := OwnerKinds()
	for _, flux := range kinds[1:] {
		if name := labels[flux.Group+"/name"]; name != "" {
			return flux, api.Ref{Name: name, Namespace: labels[flux.Group+"/namespace"]}
		}
	}
	tracked, _, _ := strings.Cut(o.GetAnnotations()["argocd.argoproj.io/tracking-id"], ":")
	ref.Name = cmp.Or(tracked, labels["argocd.argoproj.io/instance"])
	if inspect.GitOps(o) == "Argo CD" {
		ref.Name = cmp.Or(ref.Name, labels[api.LabelInstance])
	}
	if namespace, name, qualified := strings.Cut(ref.Name, "_"); qualified {
		ref = api.Ref{Name: name, Namespace: namespace}
	}
	return kinds[0], ref
}

func readOwners(ctx context.Context, server inspect.Server, crds []*CRD) (owners []Owner) {
	for _, crd := range crds {
		resource, ref := ownerOf(crd)
		owner := Owner{Object: resource.Object(ref.Name)}
		if ref.Name == "" || slices.ContainsFunc(owners, func(o Owner) bool { return o.Object == owner.Object }) {
			continue
		}
		target := resource.At(ref.Namespace, "")
		target.Fields = "metadata.name=" + ref.Name
		if _, err := server.List(ctx, target, owner.judge); err != nil || owner.Converged == nil {
			owner.Converged, owner.Detail = nil, cmp.Or(err, errors.New("it is not in this cluster")).Error()
		}
		owners = append(owners, owner)
	}
	return owners
}

func (o *Owner) judge(raw []byte) error {
	type verdict struct {
		Status string `json:"status"`
	}
	var object struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   struct {
			Sync       *verdict       `json:"sync"`
			Health     verdict        `json:"health"`
			Conditions api.Conditions `json:"conditions"`
		} `json:"status"`
	}
	err := json.Unmarshal(raw, &object)
	if status := object.Status; status.Sync != nil {
		o.Converged, o.Detail = new(status.Sync.Status == "Synced" && status.Health.Status == "Healthy"), status.Sync.Status+", "+status.Health.Status
	} else {
		ready := status.Conditions.At(api.Ready, object.Metadata.Generation)
		o.Converged, o.Detail = new(ready.True()), cmp.Or(ready.Message, "it has not reported on its present spec")
	}
	return err
}
