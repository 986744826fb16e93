package node

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// cycleObstacles is every reason not to cycle the node. Admission reports only the first of those
// it knows, and the ones it skips show only after the point of no return.
func cycleObstacles(m *inspect.Member) (found inspect.Obstacles, unchecked []string) {
	found = unfitForCycle(m)
	if len(found) == 0 {
		found = append(found, noRoomForSibling(m)...)
	}
	c := m.Cluster
	if taken := inspect.Nodes.Get(c.Snapshot, c.Namespace, m.Node.SiblingName()); taken != nil {
		found.Add(replaceCommand(m), "the GarageNode %s already exists; the operator would take it for the replacement and drain %s with nothing added", taken.Name, m.Name)
	}
	if obstacle := m.FalselyAuto(); obstacle != nil {
		found = append(found, *obstacle)
	}
	if lost(m) {
		found.Add(m.Command("replace", "--lost"), "%s has been declared lost", m.Name)
	}
	shared, unchecked := removalObstacles(c)
	if len(shared) == 0 && !m.Serving() {
		found.Add(c.Command("status", "--watch"), "the operator has not seen %s connected and in the layout on its present Pod", m.Name)
	}
	return append(found, shared...), unchecked
}

func replaceCommand(m *inspect.Member) string { return m.Command("replace", m.Name+"-new") }

// unfitForCycle is what a copy of the node's spec could not share with it.
func unfitForCycle(m *inspect.Member) (found inspect.Obstacles) {
	c, spec, replace := m.Cluster, m.Node.Spec, replaceCommand(m)
	switch {
	case m.Sibling():
		found.Add(c.Command("status"), "%s is itself the unfinished replacement of another node", m.Name)
	case spec.Gateway:
		found.Add(replace, "%s is a gateway, and only storage nodes can be cycled", m.Name)
	case m.Backing() == inspect.External:
		found.Add(replace, "%s is external, so the operator cannot start a copy of it", m.Name)
	case m.Backing() == inspect.NodeLocal:
		found.Add("change the selector of the pool "+spec.Pool, "%s belongs to a node-local pool", m.Name)
	case spec.Storage == nil || spec.Capacity == nil || spec.Capacity.Sign() <= 0:
		found.Add(replace, "%s declares no storage or no capacity", m.Name)
	}
	if slices.ContainsFunc(spec.Storage.Volumes(), func(v api.Volume) bool { return v.ExistingClaim != "" }) {
		found.Add(replace, "%s uses an existingClaim, which its replacement could not share", m.Name)
	}
	if spec.Network.RPCPublicAddr != "" || spec.PublicEndpoint != nil {
		found.Add(replace, "%s has its own rpcPublicAddr or publicEndpoint, which its replacement could not share", m.Name)
	}
	address := c.Spec.Network.RPCPublicAddr
	if c.Spec.Storage != nil {
		address += c.Spec.Storage.RPCPublicAddr
	}
	if c.Spec.Gateway != nil {
		address += c.Spec.Gateway.RPCPublicAddr
	}
	if address != "" || c.Spec.PublicEndpoint != nil {
		found.Add(replace, "the cluster sets rpcPublicAddr or publicEndpoint, which a replacement could not share")
	}
	return found
}

// noRoomForSibling is what would leave the copy Pending, where it can be neither used nor removed.
func noRoomForSibling(m *inspect.Member) (found inspect.Obstacles) {
	sibling := m.Node.SiblingName()
	return append(volumeObstacles(m.Cluster, sibling, m.Node.Spec.Storage, replaceCommand(m)), noHostForCopy(m, sibling)...)
}

func noHostForCopy(m *inspect.Member, sibling string) (found inspect.Obstacles) {
	s := m.Cluster.Snapshot
	if m.Pod != nil && len(inspect.Hosts.All(s)) > 0 && !slices.ContainsFunc(inspect.Hosts.All(s), func(host *corev1.Node) bool { return fits(m, host) }) {
		found.Add("add or uncordon a host that it may use", "no host is free for a second Pod with the node selector and anti-affinity of %s, so %s would never start", m.Name, sibling)
	}
	return found
}

// fits applies the hard placement rules that a copy of the member's Pod is sure to break on a host.
func fits(m *inspect.Member, host *corev1.Node) bool {
	spec := m.Pod.Spec
	if host.Spec.Unschedulable || !labels.SelectorFromSet(spec.NodeSelector).Matches(labels.Set(host.Labels)) {
		return false
	}
	affinity := cmp.Or(spec.Affinity, &corev1.Affinity{})
	if pin := affinity.NodeAffinity; pin != nil && pin.RequiredDuringSchedulingIgnoredDuringExecution != nil &&
		!slices.ContainsFunc(pin.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool { return admits(term, host) }) {
		return false
	}
	for _, term := range cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution {
		domain, labelled := host.Labels[term.TopologyKey]
		for _, pod := range inspect.Pods.In(m.Cluster.Snapshot, m.Pod.Namespace) {
			other := inspect.Hosts.Get(m.Cluster.Snapshot, "", pod.Spec.NodeName)
			if labelled && other != nil && other.Labels[term.TopologyKey] == domain && selects(term.LabelSelector, pod.Labels) {
				return false
			}
		}
	}
	return true
}

// admits gives the benefit of the doubt to operators that label selectors lack, such as Gt.
func admits(term corev1.NodeSelectorTerm, host *corev1.Node) bool {
	var selector metav1.LabelSelector
	for _, e := range term.MatchExpressions {
		if e.Operator != corev1.NodeSelectorOpGt && e.Operator != corev1.NodeSelectorOpLt {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: e.Key, Operator: metav1.LabelSelectorOperator(e.Operator), Values: e.Values})
		}
	}
	return selects(&selector, host.Labels)
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}
