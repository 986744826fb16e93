package inspect

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// ZoneOf is a Kubernetes Node's topology zone, or empty.
func ZoneOf(host *corev1.Node) string { return host.Labels[corev1.LabelTopologyZone] }

// HostZone is the topology zone of the member's host, or empty. Garage's zone need not be the same.
func (m *Member) HostZone() string {
	if host := Hosts.Get(m.Cluster.Snapshot, "", m.Host()); host != nil {
		return ZoneOf(host)
	}
	return ""
}

// Holder returns the member of the store that has an ID in Layout, or nil.
func (c *Cluster) Holder(id string) *Member {
	peers := c.Peers()
	if i := slices.IndexFunc(peers, func(m *Member) bool { return m.RoleID() == id }); i >= 0 {
		return peers[i]
	}
	return nil
}

// Called is the name of the member that has an ID in Layout, or else that ID in short.
func (c *Cluster) Called(id string) string {
	if m := c.Holder(id); m != nil {
		return m.Name
	}
	return api.ShortID(id)
}

// AutoNodeName is the name of a generated storage node, and of the slot that its replacements fill.
func (c *Cluster) AutoNodeName(ordinal int) string {
	return fmt.Sprintf("%s-storage-%d", c.Name, ordinal)
}
