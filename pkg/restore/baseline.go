package restore

import (
	"context"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Baseline is the part of a file that is compared with, or restored to, a later state.
type Baseline struct {
	file     *backup.File
	saved    *inspect.Snapshot
	clusters []*inspect.Cluster
	kinds    wholeKinds
	// others are the file's Garage kinds beyond clusters and nodes.
	others []kube.Resource
	// namespaces are those of the clusters and of all that refers to them, sorted.
	namespaces []string
	chosen     map[api.Ref]bool
}

// NewBaseline takes from a file the cluster of that name with those that share its store, or with
// no name all in the namespace. No namespace means any.
func NewBaseline(f *backup.File, namespace, name string) (*Baseline, error) {
	b := &Baseline{file: f, kinds: wholeKinds{}, chosen: map[api.Ref]bool{}}
	b.others = slices.DeleteFunc(f.GarageResources(), func(r kube.Resource) bool { return r.Kind == api.KindCluster || r.Kind == api.KindNode })
	collections := slices.Concat(inspect.Workloads(), []*inspect.Collection{inspect.Secrets.Collection, inspect.Volumes.Collection},
		b.kinds.collections(slices.Concat(b.others, supporting(), []kube.Resource{inspect.Buckets.Resource, inspect.Keys.Resource})...))
	var err error
	if b.saved, err = inspect.Read(context.Background(), f, inspect.ListAll("", collections...)...); err != nil {
		return nil, err
	}
	if b.clusters, err = backup.Pick(b.saved, namespace, name); err != nil {
		return nil, err
	}
	for _, c := range b.clusters {
		b.chosen[api.RefTo(c)], b.namespaces = true, append(b.namespaces, c.Namespace)
	}
	for _, r := range b.others {
		for _, o := range b.kinds.of(r).All(b.saved) {
			if b.chosen[o.Spec.ClusterRef.In(o.Namespace)] {
				b.namespaces = append(b.namespaces, o.Namespace)
			}
		}
	}
	slices.Sort(b.namespaces)
	b.namespaces = slices.Compact(b.namespaces)
	return b, nil
}

// objects are the chosen clusters' objects of one of the other kinds.
func (b *Baseline) objects(r kube.Resource) []*whole {
	return slices.DeleteFunc(b.kinds.of(r).All(b.saved), func(o *whole) bool {
		if o.Spec.ClusterRef.Name != "" {
			return !b.chosen[o.Spec.ClusterRef.In(o.Namespace)]
		}
		_, near := slices.BinarySearch(b.namespaces, o.Namespace)
		return !near && o.Namespace != ""
	})
}

// present are the chosen clusters that a later state has.
func (b *Baseline) present(s *inspect.Snapshot) []*inspect.Cluster {
	return slices.DeleteFunc(slices.Clone(s.Clusters()), func(c *inspect.Cluster) bool { return !b.chosen[api.RefTo(c)] })
}

// Read gets the later state from a server or another file.
func (b *Baseline) Read(ctx context.Context, source inspect.Source) (*inspect.Snapshot, error) {
	scopes := b.namespaces
	if len(scopes) > backup.FewNamespaces {
		scopes = []string{""}
	}
	collections := append(b.kinds.collections(b.others...), inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Pods.Collection)
	var queries []inspect.Query
	for _, namespace := range scopes {
		queries = append(queries, inspect.ListAll(namespace, collections...)...)
	}
	s, err := inspect.Read(ctx, source, queries...)
	if err != nil {
		return nil, err
	}
	queries = nil
	for _, c := range b.present(s) {
		queries = append(queries, backup.FingerprintQueries(c)...)
	}
	if err := source.Extend(ctx, s, queries...); err != nil {
		return nil, err
	}
	if server, ok := source.(inspect.Server); ok {
		// Garage knows better than a status, but a fleet is asked only where a status cannot tell.
		server.AskGarage(ctx, slices.DeleteFunc(b.present(s), func(c *inspect.Cluster) bool {
			return len(b.clusters) > backup.FewNamespaces && c.History().Settled() && !slices.ContainsFunc(c.Members, isBare)
		}), inspect.LiveOptions{})
	}
	return s, ctx.Err()
}

func isBare(m *inspect.Member) bool { return m.Backing() == inspect.Bare }
