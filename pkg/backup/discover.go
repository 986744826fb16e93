package backup

import (
	"context"
	"encoding/json/v2"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// discover lists every kind of the operator's group, since later operators add kinds. Each is read
// at the version that this plugin knows, else at its newest.
func discover(ctx context.Context, server inspect.Server) ([]kube.Resource, error) {
	get := func(path string, into any) error {
		raw, err := server.GetPath(ctx, "/apis/"+path)
		if err != nil {
			return err
		}
		return json.Unmarshal(raw, into)
	}
	var group metav1.APIGroup
	if err := get(api.Group, &group); err != nil {
		return nil, err
	}
	slices.SortFunc(group.Versions, func(a, b metav1.GroupVersionForDiscovery) int {
		return version.CompareKubeAwareVersionStrings(a.Version, b.Version)
	})
	lists := make([]metav1.APIResourceList, len(group.Versions))
	var wave errgroup.Group
	for i, v := range group.Versions {
		wave.Go(func() error { return get(v.GroupVersion, &lists[i]) })
	}
	if err := wave.Wait(); err != nil {
		return nil, err
	}
	var resources []kube.Resource
	for i, list := range lists {
		for _, served := range list.APIResources {
			r := inspect.GarageResource(group.Versions[i].Version, served.Name, served.Kind)
			r.ClusterScoped = !served.Namespaced
			older := slices.IndexFunc(resources, func(other kube.Resource) bool { return other.Plural == r.Plural })
			switch {
			case strings.Contains(served.Name, "/"):
			case older < 0:
				resources = append(resources, r)
			case !slices.Contains(Kinds(), resources[older]):
				resources[older] = r
			}
		}
	}
	return resources, nil
}
