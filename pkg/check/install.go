package check

import (
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func installChecks() []Check {
	return []Check{
		{"namespace-unwatched", Error, "The operator is limited to other namespaces, so it neither validates nor reconciles an object.", installed(namespaceUnwatched)},
		{"webhooks-off", Warning, "The operator runs without its webhooks, so nothing refuses an unsafe edit or deletion.", installed(webhooksOff)},
		{"cert-manager-missing", Warning, "The webhooks are on, but cert-manager is not there to renew their certificate. When it expires, every write is rejected.", installed(certManagerMissing)},
		{"operator-unfit", Error, "Node-local pools need a cluster-scoped operator with webhooks and leader election, and zoneFrom needs a cluster-scoped one.", operatorUnfit},
		{"hostpath-forbidden", Error, "Pod Security admission forbids the HostPath volumes of a node-local pool in its namespace.", hostPathForbidden},
	}
}

func installed(find func(*Subject, inspect.OperatorSettings)) func(*Subject) {
	return func(s *Subject) {
		if settings, err := s.Snapshot.OperatorSettings(); !s.Skip(err) {
			find(s, settings)
		}
	}
}

const operatorObject = "deployment/" + api.OperatorName

func namespaceUnwatched(s *Subject, operator inspect.OperatorSettings) {
	used := []string{s.Namespace}
	for _, d := range s.dependants() {
		used = append(used, d.GetNamespace())
	}
	slices.Sort(used)
	used = slices.DeleteFunc(slices.Compact(used), func(namespace string) bool { return slices.Contains(operator.Namespaces, namespace) })
	if len(operator.Namespaces) > 0 && len(used) > 0 {
		s.Report(s.Object(), "add it to the chart's watchNamespaces", "the operator watches only %s, so it ignores the objects in %s",
			render.Names(operator.Namespaces), render.Names(used))
	}
}

func webhooksOff(s *Subject, operator inspect.OperatorSettings) {
	if !operator.Webhooks {
		s.Report(operatorObject, "set the chart's webhooks.enabled=true", "the operator's webhooks are off, so nothing refuses an unsafe edit or the deletion of a node that holds data")
	}
}

func certManagerMissing(s *Subject, operator inspect.OperatorSettings) {
	if server := s.Survey.Kubernetes; operator.Webhooks && !s.Skip(server.Err) && !slices.Contains(server.APIs, "cert-manager.io/v1") {
		s.Report(operatorObject, "install cert-manager", "cert-manager is not installed, so unless something else renews the webhooks' certificate, every write fails once it expires")
	}
}

func operatorUnfit(s *Subject) {
	s.eachSet("zoneFrom", func(in spec, _ api.Field) {
		if operator, err := s.Snapshot.OperatorSettings(); !s.Skip(err) && len(operator.Namespaces) > 0 {
			s.Report(in.object, "install the operator for all namespaces, or set the zone by hand", "zoneFrom in %s needs an operator that is cluster-scoped", in.name)
		}
	})
	if len(s.fields().Set(nodeLocalPools)) == 0 {
		return
	}
	operator, err := s.Snapshot.OperatorSettings()
	if s.Skip(err) {
		return
	}
	var lacks []string
	for need, met := range map[string]bool{"cluster scope": len(operator.Namespaces) == 0, "webhooks": operator.Webhooks, "leader election": operator.LeaderElection} {
		if !met {
			lacks = append(lacks, need)
		}
	}
	if slices.Sort(lacks); len(lacks) > 0 {
		s.Report(s.Object(), "install the operator with the chart's defaults", "node-local pools do not start under an operator without %s", strings.Join(lacks, " and "))
	}
}

func hostPathForbidden(s *Subject) {
	const enforce = "pod-security.kubernetes.io/enforce"
	if len(s.fields().Set(nodeLocalPools)) == 0 || s.Skip(s.Survey.Unseen(inspect.Namespaces.Collection, "", s.Namespace)) {
		return
	}
	if namespace := inspect.Namespaces.Get(s.Snapshot, "", s.Namespace); namespace != nil && namespace.Labels[enforce] != "" && namespace.Labels[enforce] != "privileged" {
		s.Report(inspect.Namespaces.Object(s.Namespace), render.Command("kubectl", "label", "namespace", s.Namespace, enforce+"=privileged", "--overwrite"),
			"the namespace enforces the Pod Security level %s, which forbids the HostPath volumes of node-local pools", namespace.Labels[enforce])
	}
}
