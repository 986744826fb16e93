package inspect

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Glance is for commands that only look. It lets the longest lists come from the API server's cache,
// several times faster: the operator's, which span every namespace, and buckets and keys. It also
// keeps less of each object.
func Glance(queries ...Query) []Query {
	for i := range queries {
		queries[i].glance = true
	}
	return queries
}

// trim drops the bulkiest fields that no command needs for looking.
func trim(object metav1.Object) {
	object.SetFinalizers(nil)
	switch o := object.(type) {
	case *api.Cluster:
		keepSpec(&o.Source)
	case *api.Node:
		keepSpec(&o.Source)
	case *api.Bucket, *api.Key:
		o.SetOwnerReferences(nil)
		if delete(o.GetAnnotations(), api.AnnotationLastApplied); len(o.GetAnnotations()) == 0 {
			o.SetAnnotations(nil)
		}
	case *corev1.PersistentVolumeClaim:
		if o.Status.Phase == corev1.ClaimBound {
			o.Annotations = nil
		}
		o.Spec.Resources, o.Status.Capacity = corev1.VolumeResourceRequirements{}, nil
	case *corev1.Pod:
		o.Spec.Tolerations = nil
		for i := range o.Status.ContainerStatuses {
			status := &o.Status.ContainerStatuses[i]
			status.VolumeMounts, status.Resources, status.AllocatedResources = nil, nil, nil
		}
	}
}

func keepSpec(source *api.Source) {
	var object struct {
		Spec jsontext.Value `json:"spec,omitzero"`
	}
	if source.Decode(&object) == nil {
		source.JSON, _ = json.Marshal(object) // it has just been read
	}
}
