package inspect

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// The kinds that only a survey reads.
var (
	Grants        = NewKind[api.Grant](Collection{Resource: GarageResource("v1beta1", "garagereferencegrants", "GarageReferenceGrant")})
	AdminTokens   = NewKind[api.AdminToken](Collection{Resource: GarageResource("v1beta1", "garageadmintokens", "GarageAdminToken")})
	Namespaces    = NewKind[metav1.PartialObjectMetadata](Collection{Resource: kube.Namespaces})
	AccessClasses = NewKind[api.AccessClass](Collection{
		Group: "objectstorage.k8s.io", Version: "v1alpha2", Plural: "bucketaccessclasses", Kind: "BucketAccessClass", ClusterScoped: true})
	// ForeignClusters are looked up only to see that they exist, so being refused is just a gap.
	ForeignClusters = NewKind[metav1.PartialObjectMetadata](Collection{Resource: Clusters.Resource})
)

// CoreDNS is the ConfigMap that names the cluster's DNS domain.
var CoreDNS = api.Ref{Namespace: metav1.NamespaceSystem, Name: "coredns"}

// Survey is a snapshot that also covers what its clusters depend on, and what depends on them.
type Survey struct {
	*Snapshot
	// Manifests is set when the survey shows objects that are yet to be applied.
	Manifests  *Manifests
	Kubernetes Kubernetes
	// Blocks holds the blocks in error of each store that was asked.
	Blocks map[api.Ref]Blocks

	scope []string
	saved *Saved
	mu    sync.Mutex
}

// Kubernetes is what the API server says of itself, unless Err is set.
type Kubernetes struct {
	Version string
	// APIs are the group versions that it serves.
	APIs []string
	Err  error
}

// Blocks are a store's blocks in error, by node. They are partial when Err is set.
type Blocks struct {
	ByNode map[string][]admin.BlockError
	Err    error
}

// TakeSurvey reads one namespace, or all when it is empty. Manifests name their own.
func TakeSurvey(ctx context.Context, source Source, namespace string) (*Survey, error) {
	v := &Survey{scope: []string{namespace}, Blocks: map[api.Ref]Blocks{}}
	base := source
	if manifests, ok := source.(*Manifests); ok {
		if len(manifests.namespaces) == 0 && len(manifests.files.objects[AccessClasses.groupKind()]) == 0 {
			return nil, errors.New("the manifests hold no object of " + api.Group)
		}
		v.Manifests, v.scope, base = manifests, manifests.namespaces, manifests.Base
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	switch base := base.(type) {
	case Server:
		asking.Go(func() { v.Kubernetes = base.describe(ctx) })
	case *Saved:
		v.saved, v.Kubernetes.Err = base, errors.New("a file does not show the API server's version")
	default:
		v.Kubernetes.Err = ErrOffline
	}

	queries := append(ListAll("", Buckets.Collection, Keys.Collection, Grants.Collection, Namespaces.Collection,
		Hosts.Collection, StorageClasses.Collection, AccessClasses.Collection), ConfigMaps.Named(CoreDNS.Namespace, CoreDNS.Name))
	for _, namespace := range v.scope {
		queries = append(queries, ListAll(namespace, append(Workloads(), AdminTokens.Collection)...)...)
	}
	var err error
	if v.Snapshot, err = Read(ctx, source, Glance(queries...)...); err != nil {
		return nil, err
	}
	// Someone who may not look everywhere still gets an answer about their own namespace.
	queries = nil
	for _, c := range []*Collection{Buckets.Collection, Keys.Collection, Grants.Collection} {
		if kube.CauseOf(v.Unread(c)) == kube.Forbidden {
			for _, namespace := range v.scope {
				queries = append(queries, c.List(namespace))
			}
		}
	}
	if err := source.Extend(ctx, v.Snapshot, queries...); err != nil {
		return nil, err
	}
	return v, source.Extend(ctx, v.Snapshot, v.references()...)
}

func (server Server) describe(ctx context.Context) Kubernetes {
	var info version.Info
	var groups metav1.APIGroupList
	for path, into := range map[string]any{"/version": &info, "/apis": &groups} {
		raw, err := server.GetPath(ctx, path)
		if err = cmp.Or(err, json.Unmarshal(raw, into)); err != nil {
			return Kubernetes{Err: err}
		}
	}
	return Kubernetes{Version: info.GitVersion, APIs: metav1.ExtractGroupVersions(&groups)}
}

// references are the single objects that the specs point to.
func (v *Survey) references() []Query {
	var queries []Query
	for _, c := range v.Clusters() {
		for _, secret := range api.SpecFields(c.JSON).Secrets() {
			queries = append(queries, Secrets.Named(c.Namespace, secret.Name))
		}
	}
	for _, c := range v.Absent() {
		if v.Unseen(Clusters.Collection, c.Namespace, c.Name) != nil {
			queries = append(queries, ForeignClusters.Named(c.Namespace, c.Name))
		}
	}
	return queries
}

// Absent stands in for each cluster that objects here refer to and that the survey does not hold,
// because it is in another namespace or does not exist. A stand-in has no spec and no Owner.
func (v *Survey) Absent() []*Cluster {
	absent := map[api.Ref]*Cluster{}
	standIn := func(referrer metav1.Object, ref api.Ref) *Cluster {
		ref = ref.In(referrer.GetNamespace())
		inScope := slices.Contains(v.scope, "") || slices.Contains(v.scope, referrer.GetNamespace())
		if !inScope || v.Cluster(ref) != nil {
			return &Cluster{}
		}
		if absent[ref] == nil {
			absent[ref] = &Cluster{Snapshot: v.Snapshot, Cluster: &api.Cluster{Namespace: ref.Namespace, Name: ref.Name}}
		}
		return absent[ref]
	}
	for _, n := range Nodes.All(v.Snapshot) {
		c := standIn(n, n.Spec.ClusterRef)
		c.Members = append(c.Members, &Member{Name: n.Name, Cluster: c, Node: n})
	}
	for _, b := range Buckets.All(v.Snapshot) {
		c := standIn(b, b.Spec.ClusterRef)
		c.Buckets = append(c.Buckets, b)
	}
	for _, k := range Keys.All(v.Snapshot) {
		c := standIn(k, k.Spec.ClusterRef)
		c.Keys = append(c.Keys, k)
	}
	for _, token := range AdminTokens.All(v.Snapshot) {
		standIn(token, token.Spec.ClusterRef)
	}
	for _, claim := range Claims.All(v.Snapshot) {
		if name := claim.Labels[api.LabelCluster]; name != "" {
			standIn(claim, api.Ref{Name: name})
		}
	}
	return slices.SortedFunc(maps.Values(absent), func(a, b *Cluster) int { return byName(a, b) })
}

// Offline reports whether the survey is of manifests alone.
func (v *Survey) Offline() bool { return v.Manifests != nil && v.Manifests.Base == nil }

// Unseen says why it is not known whether an object exists, or with no name which objects a
// namespace has. It returns nil when that is known.
func (v *Survey) Unseen(c *Collection, namespace, name string) error {
	e, err := v.find(c, namespace, name)
	switch {
	case e.object != nil, kube.CauseOf(err) == kube.NotServed:
		return nil
	case v.Offline() && c.Group == api.Group && v.Manifests.files.holds(namespace, c):
		return nil // files that have some of a kind in a namespace are taken to have them all
	case err == nil && v.saved != nil:
		return v.saved.lacks(c, namespace)
	case errors.Is(err, ErrNotRead):
		return fmt.Errorf("%s in namespace %s were not read", c.Plural, namespace)
	}
	return err
}

// A node that hangs must not use up the time that the other calls have.
const blocksDeadline = podDeadline / 2

// AskBlocks is the Probe that fills Blocks.
func (v *Survey) AskBlocks(ctx context.Context, store *Cluster, garage *admin.Client) error {
	ctx, cancel := context.WithTimeout(ctx, blocksDeadline)
	defer cancel()
	answer, err := garage.BlockErrors(ctx)
	blocks := Blocks{Err: err}
	if err == nil {
		blocks = Blocks{answer.Success, answer.Err()}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Blocks[api.RefTo(store)] = blocks
	return nil
}

// StandIn reports whether the cluster is one of Survey.Absent.
func (c *Cluster) StandIn() bool { return c.JSON == nil }

// Subjects returns the cluster of that name. With no name it returns every cluster and stand-in,
// or for manifests those that they add to.
func (v *Survey) Subjects(name string) ([]*Cluster, error) {
	all := slices.Concat(v.Clusters(), v.Absent())
	if m := v.Manifests; m != nil {
		all = slices.DeleteFunc(all, func(c *Cluster) bool { return !m.touch(c) })
		if len(all) == 0 { // grants and COSI classes belong to no cluster, so they get a stand-in with no name
			all = []*Cluster{{Snapshot: v.Snapshot, Cluster: &api.Cluster{}}}
		}
	}
	if name == "" && len(all) > 0 {
		return all, nil
	}
	namespace := ""
	if len(v.scope) == 1 {
		namespace = v.scope[0]
	}
	c, err := v.Select(namespace, name)
	if err != nil {
		return nil, err
	}
	return []*Cluster{c}, nil
}
