// Package request holds the procedures that send the catalogue's annotations, and take them back.
package request

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Target is the cluster or the bucket that a request is for. A cluster's name may be empty.
type Target struct{ Namespace, Name string }

// object returns what carries a request of that kind.
func (t Target) object(s *inspect.Snapshot, request *annotate.Request) (metav1.Object, error) {
	if request.Kind != api.KindBucket {
		return procedure.Select(s, t.Namespace, t.Name)
	}
	bucket, err := inspect.Buckets.Fetch(s, t.Namespace, t.Name)
	if bucket == nil && err == nil {
		var names []string
		for _, other := range inspect.Buckets.In(s, t.Namespace) {
			names = append(names, other.Name)
		}
		err = fmt.Errorf("no GarageBucket %q %s; it has %s", t.Name, s.Place(t.Namespace), cmp.Or(render.Names(names), "none"))
	}
	return bucket, err
}

// meant is the node's request of that name when the target names a node: clusters and nodes both take a drain.
func (t Target) meant(s *inspect.Snapshot, request *annotate.Request) *annotate.Request {
	if inspect.Nodes.Get(s, t.Namespace, t.Name) != nil {
		return cmp.Or(annotate.Find(api.KindNode, request.Name), request)
	}
	return request
}

func collectionOf(request *annotate.Request) *inspect.Collection {
	if request.Kind == api.KindBucket {
		return inspect.Buckets.Collection
	}
	return inspect.Clusters.Collection
}

func resourceOf(request *annotate.Request) kube.Resource { return collectionOf(request).Resource }

func onCluster(key string) *annotate.Request { return annotate.Find(api.KindCluster, key) }

// removal takes a request off an object, with its partner.
func removal(request *annotate.Request, o metav1.Object) procedure.Write {
	write := procedure.Annotate(resourceOf(request), o, "withdraw "+request.Name, request.Key, nil)
	if request.Partner != "" {
		write = write.Annotating(request.Partner, nil)
	}
	return write
}

// proceed is what a review returns when it has nothing against a request.
func proceed() procedure.Move { return procedure.Move{} }
