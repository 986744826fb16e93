package inspect

import (
	"regexp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// AutoStorage reports whether the operator generates the cluster's storage nodes.
func (c *Cluster) AutoStorage() bool {
	return c.Spec.Storage != nil && c.Policy(api.TierStorage) == api.PolicyAuto
}

// LegacyStatefulSet is the one StatefulSet in which operators up to v0.5 ran all storage, or nil.
// Later ones take whichever has the cluster's name, whoever owns it.
func (c *Cluster) LegacyStatefulSet() *appsv1.StatefulSet {
	if set := StatefulSets.Get(c.Snapshot, c.Namespace, c.Name); set != nil && set.Spec.Replicas != nil && !api.Deleting(set) && c.AutoStorage() {
		return set
	}
	return nil
}

// LegacyEnvRoute is how to get an unsafe envFrom or a credential out of the legacy StatefulSet under operator v0.7,
// whose gate looks at the specs and the Pods, and which leaves the template alone while it is blocked.
// It is empty when there is none, or when migrate env can do it, which restarts one Pod for each StatefulSet.
func (c *Cluster) LegacyEnvRoute() string {
	set := c.LegacyStatefulSet()
	if set == nil || *set.Spec.Replicas == 1 {
		return ""
	}
	if all := PodOverrides(&corev1.Pod{Spec: set.Spec.Template.Spec}); len(all.Of(OverrideEnvFrom))+len(all.Of(OverrideCredential)) == 0 {
		return ""
	}
	return "by hand, once any credential in the entry equals the spec's: remove it from spec.storage of " + c.Object() + ", and make the same edit in the Pod template of " +
		StatefulSets.Object(set.Name) + "; that restarts its Pods, and S3 may be down until " + c.Command("migrate", "statefulset") + " has run"
}

// LegacyClaims names the claims of the legacy StatefulSet, by ordinal.
func (c *Cluster) LegacyClaims() map[int][]string {
	name := regexp.MustCompile(`^(?:metadata|data|data-\d+)-` + regexp.QuoteMeta(c.Name) + `-(\d{1,3})$`)
	claims := map[int][]string{}
	for _, claim := range Claims.In(c.Snapshot, c.Namespace) {
		if match := name.FindStringSubmatch(claim.Name); match != nil && !api.Deleting(claim) {
			ordinal, _ := strconv.Atoi(match[1])
			claims[ordinal] = append(claims[ordinal], claim.Name)
		}
	}
	return claims
}

// UnlabelledPods are the Pods of the cluster's own StatefulSets that operator v0.7 does not find.
func (c *Cluster) UnlabelledPods() (pods []*corev1.Pod) {
	for _, m := range c.Members {
		if m.Node != nil || m.Pod == nil || api.Deleting(m.Pod) || m.Pod.Labels[api.LabelCluster] != "" {
			continue
		}
		if owner := metav1.GetControllerOfNoCopy(m.Pod); owner != nil && owner.Kind == StatefulSets.Kind {
			pods = append(pods, m.Pod)
		}
	}
	return pods
}
