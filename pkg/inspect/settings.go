package inspect

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// OperatorSettings are how the operator was installed.
type OperatorSettings struct {
	Webhooks, LeaderElection bool
	// Namespaces is empty when it watches them all.
	Namespaces []string
	// Domain is the DNS domain under which it looks for Services.
	Domain string
}

// OperatorSettings are those of the operator's Pod, a ready one if there is any.
func (s *Snapshot) OperatorSettings() (OperatorSettings, error) {
	pods := s.Operator().Pods
	if len(pods) == 0 {
		return OperatorSettings{}, cmp.Or(s.Unread(OperatorPods.Collection), errors.New("the operator has no Pod"))
	}
	return SettingsOf(pods[max(0, slices.IndexFunc(pods, PodReady))]), nil
}

// SettingsOf reads the command line and the environment of one of the operator's Pods.
func SettingsOf(pod *corev1.Pod) OperatorSettings {
	manager := container(pod, api.OperatorContainer)
	env := map[string]string{}
	for _, e := range manager.Env {
		if env[e.Name] = e.Value; e.ValueFrom != nil && e.ValueFrom.FieldRef != nil && e.ValueFrom.FieldRef.FieldPath == "metadata.namespace" {
			env[e.Name] = pod.Namespace
		}
	}
	flags, args := map[string]string{}, slices.Concat(manager.Command, manager.Args, []string{"-"})
	for i, arg := range args[:len(args)-1] {
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		flags[name] = value
	}
	return OperatorSettings{
		Webhooks:       flags["webhook-cert-path"] != "",
		LeaderElection: flags["leader-elect"] != "false",
		Namespaces:     strings.Fields(strings.ReplaceAll(cmp.Or(flags["watch-namespaces"], env["WATCH_NAMESPACE"]), ",", " ")),
		Domain:         cmp.Or(flags["cluster-domain"], env["CLUSTER_DOMAIN"], "cluster.local"),
	}
}
