package view

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Buckets is the result of bucket list.
type Buckets struct {
	render.Header
	Buckets []Bucket `json:"buckets"`

	several bool
}

// Bucket is one GarageBucket as the operator last saw it.
type Bucket struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	ID        string `json:"id,omitempty"`
	Alias     string `json:"alias,omitempty"`
	Phase     string `json:"phase"`
	// Usage is null until the operator has read the bucket.
	Usage *Usage   `json:"usage"`
	Keys  []Access `json:"keys"`
}

// Usage is what a bucket holds. A limit of zero is none.
type Usage struct {
	Bytes             int64 `json:"bytes"`
	Objects           int64 `json:"objects"`
	ByteLimit         int64 `json:"byteLimit,omitempty"`
	ObjectLimit       int64 `json:"objectLimit,omitempty"`
	UnfinishedUploads int64 `json:"unfinishedUploads"`
}

// NewBuckets lists the snapshot's buckets; several adds their namespaces.
func NewBuckets(s *inspect.Snapshot, several bool) *Buckets {
	buckets, grants := inspect.Buckets.All(s), grantsOfKeys(s)
	result := &Buckets{render.Kind("Buckets"), make([]Bucket, len(buckets)), several}
	for i, b := range buckets {
		var own []Access
		for _, key := range b.Status.Keys {
			own = append(own, Access{cmp.Or(key.Name, key.ID), key.ID, key.Rights})
		}
		result.Buckets[i] = Bucket{
			Namespace: b.Namespace, Name: b.Name, Cluster: seenFrom(b.Namespace, b.Spec.ClusterRef), ID: b.Status.BucketID, Alias: b.Status.GlobalAlias,
			Phase: b.Status.Phase, Keys: grants.join(identity{b.Spec.ClusterRef.In(b.Namespace), b.Status.BucketID}, b.Namespace, own),
		}
		if u := b.Status.Usage; u != nil {
			result.Buckets[i].Usage = &Usage{u.Bytes, u.Objects, u.ByteLimit, u.ObjectLimit, b.Status.IncompleteUploads}
		}
	}
	return result
}

// quota draws the limit that is nearer to being reached.
func (u *Usage) quota() string {
	switch {
	case u.ObjectLimit > 0 && (u.ByteLimit <= 0 || float64(u.Objects)/float64(u.ObjectLimit) > float64(u.Bytes)/float64(u.ByteLimit)):
		return fmt.Sprintf("%s of %s", render.Bar(u.Objects, u.ObjectLimit), render.Count(int(u.ObjectLimit), "object"))
	case u.ByteLimit > 0:
		return fmt.Sprintf("%s of %s", render.Bar(u.Bytes, u.ByteLimit), render.Bytes(u.ByteLimit))
	}
	return ""
}

// Text implements render.Result.
func (r *Buckets) Text(p *render.Printer) {
	if len(r.Buckets) == 0 {
		p.Line("No GarageBucket was found.")
		return
	}
	table := p.Table(wideUnless(r.several, "NAMESPACE"), "NAME", "PHASE", "SIZE", "OBJECTS", "QUOTA", "+UPLOADS", "+CLUSTER", "+ALIAS", "+ID", "KEYS")
	for _, b := range r.Buckets {
		size, objects, quota, uploads := render.Unknown, render.Unknown, render.Unknown, render.Unknown
		if u := b.Usage; u != nil {
			size, objects, quota, uploads = render.Bytes(u.Bytes), strconv.FormatInt(u.Objects, 10), u.quota(), strconv.FormatInt(u.UnfinishedUploads, 10)
		}
		table.Row(b.Namespace, b.Name, phaseText(b.Phase), size, objects, quota, uploads, b.Cluster, b.Alias, api.ShortID(b.ID), accessText(b.Keys, p.Wide))
	}
	table.Flush()
}
