package view

import (
	"cmp"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Keys is the result of key list. It holds no secret.
type Keys struct {
	render.Header
	Keys []Key `json:"keys"`

	now     time.Time
	several bool
}

// Key is one GarageKey as the operator last saw it.
type Key struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Cluster     string `json:"cluster"`
	AccessKeyID string `json:"accessKeyId,omitempty"`
	Phase       string `json:"phase"`
	Secret      string `json:"secret,omitempty"`
	// ExpiresAt is empty for a key that never expires.
	ExpiresAt string `json:"expiresAt,omitempty"`
	Expired   bool   `json:"expired"`
	// AllBuckets is what the spec grants on every bucket, present and future.
	AllBuckets    *api.Rights `json:"allBuckets,omitempty"`
	CreateBuckets bool        `json:"createBuckets"`
	Buckets       []Access    `json:"buckets"`
}

// NewKeys lists the snapshot's keys; several adds their namespaces.
func NewKeys(s *inspect.Snapshot, several bool) *Keys {
	keys, grants := inspect.Keys.All(s), grantsOfBuckets(s)
	result := &Keys{render.Kind("Keys"), make([]Key, len(keys)), s.Now, several}
	for i, k := range keys {
		var own []Access
		for _, bucket := range k.Status.Buckets {
			own = append(own, Access{bucket.GlobalAlias, bucket.BucketID, bucket.Rights})
		}
		result.Keys[i] = Key{
			Namespace: k.Namespace, Name: k.Name, Cluster: seenFrom(k.Namespace, k.Spec.ClusterRef), AccessKeyID: k.Status.AccessKeyID,
			Phase: k.Status.Phase, Secret: cmp.Or(k.Status.SecretRef, &api.Ref{}).Name, ExpiresAt: k.Expiry(), Expired: k.Expired(s.Now),
			AllBuckets: k.Spec.AllBuckets, CreateBuckets: k.Spec.Permissions.CreateBucket || k.Status.Permissions.CreateBucket,
			Buckets: grants.join(identity{k.Spec.ClusterRef.In(k.Namespace), k.Status.AccessKeyID}, k.Namespace, own),
		}
	}
	return result
}

func (k Key) expiry(now time.Time) any {
	switch at, err := time.Parse(time.RFC3339, k.ExpiresAt); {
	case k.ExpiresAt == "":
		return "never"
	case err != nil:
		return render.Unknown
	case k.Expired:
		return render.Bad("expired " + render.Age(now, at) + " ago")
	default:
		return "in " + render.Age(at, now)
	}
}

// rights folds the buckets that allBuckets already accounts for.
func (k Key) rights(wide bool) string {
	var shown []Access
	if k.AllBuckets != nil {
		shown = append(shown, Access{Name: "*", Rights: *k.AllBuckets})
	}
	for _, access := range k.Buckets {
		if k.AllBuckets == nil || access.Rights != *k.AllBuckets {
			shown = append(shown, access)
		}
	}
	text := accessText(shown, wide)
	if k.CreateBuckets && text != "" {
		return text + ", may create buckets"
	} else if k.CreateBuckets {
		return "may create buckets"
	}
	return text
}

// Text implements render.Result.
func (r *Keys) Text(p *render.Printer) {
	if len(r.Keys) == 0 {
		p.Line("No GarageKey was found.")
		return
	}
	table := p.Table(wideUnless(r.several, "NAMESPACE"), "NAME", "PHASE", "ACCESS KEY ID", "EXPIRES", "+CLUSTER", "+SECRET", "RIGHTS")
	for _, k := range r.Keys {
		table.Row(k.Namespace, k.Name, phaseText(k.Phase), k.AccessKeyID, k.expiry(r.now), k.Cluster, k.Secret, k.rights(p.Wide))
	}
	table.Flush()
}
