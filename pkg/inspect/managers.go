package inspect

import (
	"encoding/json/v2"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

type fieldSet map[string]fieldSet

// Written is the last write by whoever owns a field, or zero. Kubernetes dates writers, not fields,
// so the field is at least this old. Only clusters and nodes keep this record.
func Written(o metav1.Object, path ...string) time.Time {
	var latest time.Time
	for _, entry := range o.GetManagedFields() {
		var owned fieldSet
		if entry.Time == nil || entry.FieldsV1 == nil || entry.Subresource == "status" {
			continue
		}
		if raw, err := entry.FieldsV1.MarshalJSON(); err != nil || json.Unmarshal(raw, &owned) != nil {
			continue
		}
		for _, field := range path {
			owned = owned["f:"+field]
		}
		if owned != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}

// Annotated is Written for an annotation.
func Annotated(o metav1.Object, key string) time.Time {
	return Written(o, "metadata", "annotations", key)
}

// SpecChanged is when the cluster's spec was last written, or zero.
func (c *Cluster) SpecChanged() time.Time { return Written(c, "spec") }

// GitOps names the tool that keeps an object in line with its source, or is empty.
func GitOps(o metav1.Object) string {
	labels, annotations := o.GetLabels(), o.GetAnnotations()
	managers := ""
	for _, entry := range o.GetManagedFields() {
		managers += entry.Manager + " "
	}
	switch {
	case annotations["argocd.argoproj.io/tracking-id"] != "" || labels["argocd.argoproj.io/instance"] != "" || strings.Contains(managers, "argocd"):
		return "Argo CD"
	case labels["kustomize.toolkit.fluxcd.io/name"] != "" || labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case labels[api.LabelManagedBy] == "Helm" || annotations["meta.helm.sh/release-name"] != "":
		return "Helm"
	}
	return ""
}
