package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// GarageContainer returns the container that runs Garage, or nil.
func GarageContainer(pod *corev1.Pod) *corev1.Container { return container(pod, api.GarageContainer) }

func container(pod *corev1.Pod, name string) *corev1.Container {
	if pod != nil {
		for i := range pod.Spec.Containers {
			if pod.Spec.Containers[i].Name == name {
				return &pod.Spec.Containers[i]
			}
		}
	}
	return nil
}

// ImageTag is an image's tag, or empty when it has only a digest.
func ImageTag(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

// PodReady reports whether a Pod exists, is ready and is not on its way out.
func PodReady(pod *corev1.Pod) bool {
	return pod != nil && !api.Deleting(pod) && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// PodEnded reports whether a Pod has stopped for good.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func podCondition(pod *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return corev1.PodCondition{}
}

// podSince is when the Pod entered its present state of readiness.
func podSince(pod *corev1.Pod) time.Time {
	if api.Deleting(pod) {
		return pod.DeletionTimestamp.Add(-time.Duration(*cmp.Or(pod.DeletionGracePeriodSeconds, new(int64))) * time.Second)
	}
	return cmp.Or(podCondition(pod, corev1.PodReady).LastTransitionTime, pod.CreationTimestamp).Time
}

// PodTrouble is why a Pod is not ready.
type PodTrouble struct {
	// Text continues "its Pod ...".
	Text string
	// Fault is set when the Pod is failing, and not merely starting or stopping.
	Fault bool
	// Crashed is set when the previous container's log holds the cause.
	Crashed bool
}

// How long the scheduler may say no, as it does while volumes are being bound.
const schedulingPatience = 2 * time.Minute

// TroubleOf explains a Pod that is not ready.
func TroubleOf(pod *corev1.Pod, now time.Time) PodTrouble {
	switch {
	case pod == nil:
		return PodTrouble{Text: "does not exist"}
	case api.Deleting(pod):
		return PodTrouble{Text: "is terminating"}
	case PodEnded(pod):
		return PodTrouble{Text: strings.TrimSpace(fmt.Sprintf("has ended (%s) %s", cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), pod.Status.Message)), Fault: true}
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return PodTrouble{Text: "cannot be scheduled: " + cmp.Or(scheduled.Message, scheduled.Reason),
			Fault: now.Sub(pod.CreationTimestamp.Time) > schedulingPatience}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := status.State.Waiting, cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		exit := ""
		if ended != nil {
			exit = fmt.Sprintf("%s, exit code %d", ended.Reason, ended.ExitCode)
		}
		switch {
		case waiting != nil && waiting.Reason == "CrashLoopBackOff" && exit != "":
			return PodTrouble{Text: "is in CrashLoopBackOff (" + exit + ")", Fault: true, Crashed: true}
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			return PodTrouble{Text: strings.TrimSuffix("is in "+waiting.Reason+": "+waiting.Message, ": "), Fault: true}
		case status.State.Terminated != nil && ended.ExitCode != 0:
			return PodTrouble{Text: "has crashed (" + exit + ")", Fault: true, Crashed: status.RestartCount > 0}
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return PodTrouble{Text: "is not ready"}
	}
	return PodTrouble{Text: "is starting"}
}
