package upgrade

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Listing is the outcome of reading every object of a kind.
type Listing struct {
	Objects []Object
	Err     error
}

// Object is one object of a Listing.
type Object struct {
	api.Ref
	UID types.UID
	// Hollow is set when the spec lacks what every valid one has, as when it was stored as v1alpha1.
	Hollow bool
}

// list reads a kind in all namespaces.
func list(ctx context.Context, server inspect.Server, resource kube.Resource) (listing Listing) {
	_, listing.Err = server.List(ctx, resource.At("", ""), func(raw []byte) error {
		var o struct {
			Metadata struct {
				api.Ref
				UID types.UID `json:"uid"`
			} `json:"metadata"`
			Spec struct {
				Storage    any `json:"storage"`
				Gateway    any `json:"gateway"`
				ConnectTo  any `json:"connectTo"`
				ClusterRef any `json:"clusterRef"`
				From       any `json:"from"`
			} `json:"spec"`
		}
		if err := json.Unmarshal(raw, &o); err != nil {
			return fmt.Errorf("reading %s: %w", resource, err)
		}
		spec := o.Spec
		hollow := spec.Storage == nil && spec.Gateway == nil && spec.ConnectTo == nil && spec.ClusterRef == nil && spec.From == nil
		listing.Objects = append(listing.Objects, Object{o.Metadata.Ref, o.Metadata.UID, hollow})
		return nil
	})
	return listing
}

// ListAll reads every object of these CRDs in one wave. The result is keyed by CRD name.
func ListAll(ctx context.Context, server inspect.Server, crds []*CRD) map[string]Listing {
	var wave sync.WaitGroup
	var mu sync.Mutex
	listings := map[string]Listing{}
	for _, crd := range crds {
		wave.Go(func() {
			listing := list(ctx, server, crd.Resource())
			mu.Lock()
			defer mu.Unlock()
			listings[crd.Name] = listing
		})
	}
	wave.Wait()
	return listings
}
