package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// A workload is a StatefulSet whose template still has overrides, with a Pod made from it.
type workload struct {
	*appsv1.StatefulSet
	pod       *corev1.Pod
	overrides inspect.Overrides
}

func templateOverrides(set *appsv1.StatefulSet) inspect.Overrides {
	return envOverrides(inspect.PodOverrides(&corev1.Pod{Spec: set.Spec.Template.Spec}))
}

func statefulSetOf(c *inspect.Cluster, pod *corev1.Pod) *appsv1.StatefulSet {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		if set := inspect.StatefulSets.Get(c.Snapshot, c.Namespace, owner.Name); set != nil && set.UID == owner.UID {
			return set
		}
	}
	return nil
}

func frozenWorkloads(c *inspect.Cluster, overrides inspect.Overrides) (workloads []workload, found inspect.Obstacles) {
	for _, m := range c.Members {
		if !slices.ContainsFunc(overrides, func(o inspect.Override) bool { return o.Pod != nil && o.Pod == m.Pod }) {
			continue
		}
		switch set := statefulSetOf(c, m.Pod); {
		case set == nil:
			found.Add(manualRoute, "pod/%s does not belong to a StatefulSet", m.Pod.Name)
		case len(templateOverrides(set)) == 0, slices.ContainsFunc(workloads, func(w workload) bool { return w.StatefulSet == set }):
		case set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
			found.Add(manualRoute, "statefulset/%s does not replace its Pod when its template changes", set.Name)
		case m.Stores() && set.Spec.Replicas != nil && *set.Spec.Replicas > 1:
			found.Add(cmp.Or(c.LegacyEnvRoute(), manualRoute),
				"statefulset/%s runs several storage nodes, and would restart them without waiting for each to rejoin", set.Name)
		default:
			workloads = append(workloads, workload{set, m.Pod, templateOverrides(set)})
		}
	}
	return workloads, slices.Compact(found)
}

// How long a restarted Pod is left alone. It has a new address, which its peers write to disk only once a minute; one
// that restarts sooner has lost it, and the blocked operator does not reconnect them.
const (
	rejoinSaved     = 70 * time.Second
	rejoinUnchecked = 3 * time.Minute
	rejoinPatience  = 5 * time.Minute
)

// awaitRejoin returns nil when no Pod is being replaced and Garage has every node.
func awaitRejoin(c *inspect.Cluster, begun bool) *procedure.Move {
	const unfit = "another node must not restart now"
	wait := func(format string, args ...any) *procedure.Move { return new(paced(procedure.Wait(format, args...))) }
	if found := unreadyPods(c); len(found) > 0 && !begun {
		return new(procedure.Refuse(unfit, found...))
	}
	youngest, name := rejoinPatience, ""
	for _, m := range c.Members {
		if m.Backing() == inspect.External {
			continue
		}
		if trouble := inspect.TroubleOf(m.Pod, c.Snapshot.Now); !inspect.PodReady(m.Pod) && trouble.Fault {
			return new(procedure.Fail(unfit, inspect.Obstaclef(m.Look(), "the Pod of %s %s", m.Name, trouble.Text)))
		}
		if !inspect.PodReady(m.Pod) || outdated(c, m.Pod) {
			return wait("restarting %s", m.Name)
		}
		if age := c.Snapshot.Now.Sub(m.Assess().Since); age < youngest {
			youngest, name = age, m.Name
		}
	}
	connected := c.Live() != nil && c.Health().Full() && len(c.OutIDs())+len(c.Live().Isolated) == 0
	switch {
	case c.Status.StorageRollout != nil:
		return wait("the operator is replacing the Pod of %s", c.Status.StorageRollout.NodeName)
	case connected && youngest >= rejoinSaved, c.Live() == nil && (youngest >= rejoinUnchecked || !begun):
		return nil
	case connected:
		move := procedure.Wait("giving the other nodes time to save the new address of %s", name)
		move.Until = c.Snapshot.Now.Add(rejoinSaved - youngest)
		return &move
	case name != "":
		return wait("waiting for %s to rejoin", name)
	}
	return new(procedure.Refuse(unfit, inspect.Obstaclef(c.Command("status", "--live"), "not every node of Garage reaches all the others")))
}

// outdated reports whether a Pod still has an override that its template has lost.
func outdated(c *inspect.Cluster, pod *corev1.Pod) bool {
	set := statefulSetOf(c, pod)
	return set != nil && len(templateOverrides(set)) == 0 && len(envOverrides(inspect.PodOverrides(pod))) > 0
}

// templateEdit restarts a Pod without its overrides. Where the frozen template would then lack a credential, it gets the
// form that the operator takes for its own: a reference to a Secret that is also a volume.
func templateEdit(c *inspect.Cluster, w workload) procedure.Write {
	const root = "/spec/template"
	write := replaceEntries(c, inspect.StatefulSets.Resource, w.StatefulSet, "restart its Pod without the overrides", root, w.overrides)
	container := slices.IndexFunc(w.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == api.GarageContainer })
	for _, cred := range losing(c, w.pod) {
		if ref, _ := cred.Typed(c, w.pod); !fallsBack(c, w.pod, cred) {
			selector := &corev1.SecretKeySelector{Name: ref.Name, Key: ref.Key}
			volume := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: ref.Name}}
			write = write.Operation("add", root+"/spec/volumes/-", corev1.Volume{Name: api.Plugin + "-" + cred.Volume, VolumeSource: volume}).
				Operation("add", fmt.Sprintf("%s/spec/containers/%d/env/-", root, container), corev1.EnvVar{Name: cred.Variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}})
		}
	}
	return write
}
