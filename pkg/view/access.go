package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Access is the rights that Garage holds between one key and one bucket, seen from either.
type Access struct {
	// Name is the other side's object, with its namespace if that differs, or else its name in Garage.
	Name string `json:"name"`
	ID   string `json:"id"`
	api.Rights
}

func (a Access) String() string { return a.Name + ":" + letters(a.Rights) }

func letters(rights api.Rights) string {
	text := ""
	for i, held := range []bool{rights.Read, rights.Write, rights.Owner} {
		if held {
			text += "rwo"[i : i+1]
		}
	}
	return text
}

func accessText(all []Access, wide bool) string {
	words := make([]string, len(all))
	for i, access := range all {
		words[i] = access.String()
	}
	if wide {
		return strings.Join(words, ", ")
	}
	return render.Names(words)
}

// identity is a bucket or a key in one cluster's Garage.
type identity struct {
	cluster api.Ref
	id      string
}

// grants joins what buckets and keys each report. The operator refreshes only the side that was
// edited, so for minutes a new right shows on just one of them.
type grants struct {
	// objects are those of the other side, and held their rights by the identity being listed.
	objects map[identity]api.Ref
	held    map[identity][]Access
}

func grantsOfKeys(s *inspect.Snapshot) grants {
	g := grants{map[identity]api.Ref{}, map[identity][]Access{}}
	for _, key := range inspect.Keys.All(s) {
		cluster := key.Spec.ClusterRef.In(key.Namespace)
		g.objects[identity{cluster, key.Status.AccessKeyID}] = api.RefTo(key)
		for _, bucket := range key.Status.Buckets {
			g.add(identity{cluster, bucket.BucketID}, Access{ID: key.Status.AccessKeyID, Rights: bucket.Rights})
		}
	}
	return g
}

func grantsOfBuckets(s *inspect.Snapshot) grants {
	g := grants{map[identity]api.Ref{}, map[identity][]Access{}}
	for _, bucket := range inspect.Buckets.All(s) {
		cluster := bucket.Spec.ClusterRef.In(bucket.Namespace)
		g.objects[identity{cluster, bucket.Status.BucketID}] = api.RefTo(bucket)
		for _, key := range bucket.Status.Keys {
			g.add(identity{cluster, key.ID}, Access{ID: bucket.Status.BucketID, Rights: key.Rights})
		}
	}
	return g
}

func (g grants) add(of identity, access Access) { g.held[of] = append(g.held[of], access) }

// join adds the other side's word to an object's own, and names each partner as seen from a namespace.
func (g grants) join(of identity, namespace string, own []Access) []Access {
	all := slices.Concat(own, g.held[of])
	slices.SortStableFunc(all, func(a, b Access) int { return cmp.Compare(a.ID, b.ID) })
	joined := []Access{}
	for _, access := range all {
		if last := len(joined) - 1; last >= 0 && joined[last].ID == access.ID {
			rights := &joined[last].Rights
			*rights = api.Rights{Read: rights.Read || access.Read, Write: rights.Write || access.Write, Owner: rights.Owner || access.Owner}
			continue
		}
		if object, known := g.objects[identity{of.cluster, access.ID}]; known {
			access.Name = seenFrom(namespace, object)
		}
		access.Name = cmp.Or(access.Name, api.ShortID(access.ID))
		joined = append(joined, access)
	}
	// Garage also lists a key that only has a local alias for the bucket.
	joined = slices.DeleteFunc(joined, func(a Access) bool { return a.Rights == api.Rights{} })
	slices.SortStableFunc(joined, func(a, b Access) int { return cmp.Compare(a.Name, b.Name) })
	return joined
}

func seenFrom(namespace string, ref api.Ref) string {
	if ref.In(namespace).Namespace == namespace {
		return ref.Name
	}
	return ref.String()
}

// wideUnless is the heading of a column that only -o wide shows, unless it tells rows apart.
func wideUnless(several bool, heading string) string {
	if several {
		return heading
	}
	return "+" + heading
}

func phaseText(phase string) render.Styled {
	switch phase {
	case api.PhaseReady:
		return render.Good(phase)
	case "", api.PhasePending:
		return render.Warn(cmp.Or(phase, render.Unknown))
	}
	return render.Bad(phase)
}
