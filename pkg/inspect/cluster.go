package inspect

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Cluster is a GarageCluster joined with everything that belongs to it.
type Cluster struct {
	*api.Cluster
	Snapshot *Snapshot
	Members  []*Member
	// Pods also holds those of members that have just been deleted.
	Pods    []*corev1.Pod
	Buckets []*api.Bucket
	Keys    []*api.Key
	// Owner holds the layout's drain and rollout records: the cluster itself, or the one it
	// connects to. It is nil when that one does not exist.
	Owner *Cluster
	// Store is Owner, except for a handle whose endpoint is the Service of another cluster here.
	Store *Cluster
	// Attached are the other clusters, edges and handles, whose Store this is.
	Attached []*Cluster
}

// Clusters returns every cluster, sorted by namespace and name.
func (s *Snapshot) Clusters() []*Cluster {
	if s.joined == nil {
		s.join()
	}
	return s.joined
}

// Cluster returns one cluster, or nil.
func (s *Snapshot) Cluster(ref api.Ref) *Cluster {
	all := s.Clusters()
	i, found := slices.BinarySearchFunc(all, ref, func(c *Cluster, ref api.Ref) int {
		return cmp.Or(cmp.Compare(c.Namespace, ref.Namespace), cmp.Compare(c.Name, ref.Name))
	})
	if !found {
		return nil
	}
	return all[i]
}

// Select returns the cluster of that name, or with no name the only one. No namespace means any.
func (s *Snapshot) Select(namespace, name string) (*Cluster, error) {
	var matches []*Cluster
	var names []string
	for _, c := range s.Clusters() {
		if namespace != "" && c.Namespace != namespace {
			continue
		}
		if names = append(names, c.Name); namespace == "" {
			names[len(names)-1] = api.RefTo(c).String()
		}
		if name == "" || c.Name == name {
			matches = append(matches, c)
		}
	}
	place, flag := s.Place(namespace), ""
	if namespace == "" {
		flag = ", and its namespace with -n"
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(names) == 0 && s.FromFile:
		return nil, fmt.Errorf("no GarageCluster %s", place)
	case len(names) == 0:
		return nil, fmt.Errorf("no GarageCluster %s; to look everywhere: kubectl garage status -A", place)
	case len(matches) == 0:
		return nil, fmt.Errorf("no GarageCluster %q %s; it has %s", name, place, render.Names(names))
	}
	return nil, fmt.Errorf("several GarageClusters %s: %s; name one%s", place, render.Names(names), flag)
}

// Place words where a snapshot was looked at: "in namespace storage".
func (s *Snapshot) Place(namespace string) string {
	switch {
	case namespace != "" && s.FromFile:
		return "in what the file has of namespace " + namespace
	case namespace != "":
		return "in namespace " + namespace
	case s.FromFile:
		return "in the file"
	}
	return "in any namespace"
}

func (s *Snapshot) join() {
	s.joined = []*Cluster{}
	for _, c := range Clusters.All(s) {
		s.joined = append(s.joined, &Cluster{Cluster: c, Snapshot: s})
	}
	byNode := map[api.Ref]*Member{}
	for _, n := range Nodes.All(s) {
		if c := s.Cluster(n.Spec.ClusterRef.In(n.Namespace)); c != nil {
			byNode[api.RefTo(n)] = &Member{Name: n.Name, Cluster: c, Node: n}
			c.Members = append(c.Members, byNode[api.RefTo(n)])
		}
	}
	for _, pod := range Pods.All(s) {
		s.joinPod(pod, byNode)
	}
	for _, b := range Buckets.All(s) {
		if c := s.Cluster(b.Spec.ClusterRef.In(b.Namespace)); c != nil {
			c.Buckets = append(c.Buckets, b)
		}
	}
	for _, k := range Keys.All(s) {
		if c := s.Cluster(k.Spec.ClusterRef.In(k.Namespace)); c != nil {
			c.Keys = append(c.Keys, k)
		}
	}
	for _, c := range s.joined {
		c.addAbsentEdgePods()
		c.Owner = c.resolveOwner()
		if c.Store = c.Owner.behindEndpoint(); c.Store != nil && c.Store != c {
			c.Store.Attached = append(c.Store.Attached, c)
		}
		slices.SortFunc(c.Members, func(a, b *Member) int {
			return cmp.Or(cmp.Compare(b.Tier(), a.Tier()), cmp.Compare(a.Name, b.Name))
		})
	}
}

// joinPod follows the Pod's controller, because older operators label Pods differently.
func (s *Snapshot) joinPod(pod *corev1.Pod, byNode map[api.Ref]*Member) {
	workload := ""
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		workload = owner.Name
	}
	if m := byNode[api.Ref{Namespace: pod.Namespace, Name: cmp.Or(pod.Labels[api.LabelNode], workload)}]; m != nil {
		m.adopt(pod)
		return
	}
	c := s.Cluster(api.Ref{Namespace: pod.Namespace, Name: cmp.Or(pod.Labels[api.LabelCluster], pod.Labels[api.LabelInstance])})
	if c == nil || GarageContainer(pod) == nil {
		return
	}
	for _, m := range c.Members {
		if m.Node != nil && m.Node.Spec.Pool != "" && m.Node.Spec.Pool == pod.Labels[api.LabelPool] && m.Node.Spec.HostName == pod.Spec.NodeName {
			m.adopt(pod)
			return
		}
	}
	c.Pods = append(c.Pods, pod)
	ownWorkload := pod.Labels[api.LabelNode] == "" && pod.Labels[api.LabelPool] == "" &&
		(workload == "" || workload == c.Name || strings.HasPrefix(workload, c.GatewayWorkload()))
	if ownWorkload || !Nodes.Known(s) {
		c.Members = append(c.Members, &Member{Name: cmp.Or(pod.Labels[api.LabelNode], pod.Name), Cluster: c, Pod: pod})
	}
}

// GatewayWorkload is the name of an edge gateway's StatefulSet.
func (c *Cluster) GatewayWorkload() string { return c.Name + "-gateway" }

// addAbsentEdgePods makes an edge's missing Pod visible, since no GarageNode stands for it.
func (c *Cluster) addAbsentEdgePods() {
	if c.Shape() != api.ShapeEdge || c.Policy(api.TierGateway) != api.PolicyAuto {
		return
	}
	for i := 0; len(c.Members) < min(c.Spec.Gateway.Replicas, 1000); i++ {
		if name := fmt.Sprintf("%s-%d", c.GatewayWorkload(), i); c.Member(name) == nil {
			c.Members = append(c.Members, &Member{Name: name, Cluster: c})
		}
	}
}

func (c *Cluster) resolveOwner() *Cluster {
	for range 8 { // references may form a loop
		to := c.Spec.ConnectTo
		if c.Spec.Storage != nil || to == nil || to.ClusterRef == nil || (c.Shape() == api.ShapeHandle && to.AdminAPIEndpoint != "") {
			return c
		}
		if c = c.Snapshot.Cluster(to.ClusterRef.In(c.Namespace)); c == nil {
			break
		}
	}
	return nil
}

func (c *Cluster) behindEndpoint() *Cluster {
	if c == nil || c.Spec.Storage != nil || c.Spec.ConnectTo == nil {
		return c
	}
	endpoint, err := url.Parse(c.Spec.ConnectTo.AdminAPIEndpoint)
	if err != nil {
		return c
	}
	host := append(strings.Split(endpoint.Hostname(), "."), "", "")
	if host[2] == "svc" || host[2] == "" {
		if store := c.Snapshot.Cluster(api.Ref{Name: host[0], Namespace: host[1]}.In(c.Namespace)); store != nil && store.Spec.Storage != nil {
			return store
		}
	}
	return c
}

// Object names the cluster as kubectl does.
func (c *Cluster) Object() string { return Clusters.Object(c.Name) }

// Member returns the member of that name, or nil.
func (c *Cluster) Member(name string) *Member {
	for _, m := range c.Members {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// Peers are the members of every cluster here that shares this one's layout.
func (c *Cluster) Peers() []*Member {
	store := cmp.Or(c.Store, c)
	peers := slices.Clone(store.Members)
	for _, attached := range store.Attached {
		peers = append(peers, attached.Members...)
	}
	return peers
}

// Malformed says which of the cluster, its nodes and their Pods could not be read in full, or returns nil.
func (c *Cluster) Malformed() error {
	err := c.Snapshot.Unreadable(Clusters.Collection, c)
	for _, m := range c.Members {
		if err == nil && m.Node != nil {
			err = c.Snapshot.Unreadable(Nodes.Collection, m.Node)
		}
		err = cmp.Or(err, m.unreadablePod())
	}
	for _, node := range Nodes.In(c.Snapshot, c.Namespace) {
		if node.Spec.ClusterRef.Name == "" { // it may be this cluster's
			err = cmp.Or(err, c.Snapshot.Unreadable(Nodes.Collection, node))
		}
	}
	return err
}

// Claims are the claims that members use, and those left with the cluster's label.
func (c *Cluster) Claims() (used, unused []*corev1.PersistentVolumeClaim) {
	inUse := map[string]bool{}
	for _, m := range c.Members {
		metadata, data := m.Claims()
		for _, name := range append(data, metadata) {
			inUse[name] = true
		}
	}
	for _, claim := range Claims.In(c.Snapshot, c.Namespace) {
		if inUse[claim.Name] {
			used = append(used, claim)
		} else if claim.Labels[api.LabelCluster] == c.Name && c.Malformed() == nil { // or a node that was not read may use it
			unused = append(unused, claim)
		}
	}
	return used, unused
}
