package restore

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// whole is an object of any kind, with every field kept.
type whole struct {
	api.Source        `json:"-"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterRef api.Ref `json:"clusterRef"`
	} `json:"spec"`
	// Status has the fields that hold an identity, in whichever kind has them.
	Status struct {
		Phase       string         `json:"phase"`
		Conditions  api.Conditions `json:"conditions"`
		NodeID      string         `json:"nodeId"`
		BucketID    string         `json:"bucketId"`
		AccessKeyID string         `json:"accessKeyId"`
		GlobalAlias string         `json:"globalAlias"`
		SecretRef   *api.Ref       `json:"secretRef"`
	} `json:"status"`
}

// id is what Garage calls a node, a bucket or a key.
func (o *whole) id() string { return cmp.Or(o.Status.NodeID, o.Status.BucketID, o.Status.AccessKeyID) }

// content is every field but metadata and status, which are most of the bytes.
func (o *whole) content() procedure.Fields {
	var parts map[string]jsontext.Value
	_ = json.Unmarshal(o.JSON, &parts, jsontext.AllowInvalidUTF8(true)) // it was decoded once already
	content := procedure.Fields{}
	for name, raw := range parts {
		if name != "metadata" && name != "status" {
			var value any
			_ = utiljson.Unmarshal(raw, &value) // which keeps integers exact
			content[name] = value
		}
	}
	return content
}

// wholeOf gives a cluster or a node the form that every other kind is read in.
func wholeOf(meta metav1.ObjectMeta, source api.Source) *whole {
	return &whole{ObjectMeta: meta, Source: source}
}

// wholeKinds hands out one kind for each resource, since a snapshot tells kinds apart by identity.
type wholeKinds map[kube.Resource]inspect.Kind[*whole]

func (kinds wholeKinds) of(r kube.Resource) inspect.Kind[*whole] {
	if _, ok := kinds[r]; !ok {
		kinds[r] = inspect.NewKind[whole](inspect.Collection{Resource: r})
	}
	return kinds[r]
}

func (kinds wholeKinds) collections(resources ...kube.Resource) []*inspect.Collection {
	collections := make([]*inspect.Collection, len(resources))
	for i, r := range resources {
		collections[i] = kinds.of(r).Collection
	}
	return collections
}
