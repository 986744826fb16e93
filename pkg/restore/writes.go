package restore

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// find returns the live object that an item stands for, or nil.
func (r *Restore) find(s *inspect.Snapshot, it *item) (*whole, error) {
	switch it.resource {
	case inspect.Clusters.Resource:
		if c := inspect.Clusters.Get(s, it.Namespace, it.Name); c != nil {
			return wholeOf(c.ObjectMeta, c.Source), nil
		}
	case inspect.Nodes.Resource:
		if n := inspect.Nodes.Get(s, it.Namespace, it.Name); n != nil {
			node := wholeOf(n.ObjectMeta, n.Source)
			node.Status.NodeID = n.Status.NodeID
			return node, nil
		}
	case inspect.Claims.Resource:
		if claim := inspect.Claims.Get(s, it.Namespace, it.Name); claim != nil {
			return &whole{ObjectMeta: claim.ObjectMeta}, nil
		}
	case inspect.Volumes.Resource:
		if volume := inspect.Volumes.Get(s, "", it.Name); volume != nil {
			return &whole{ObjectMeta: volume.ObjectMeta}, nil
		}
	default:
		return r.kinds.of(it.resource).Fetch(s, it.Namespace, it.Name)
	}
	return nil, nil
}

func (r *Restore) live(s *inspect.Snapshot, it *item) *whole {
	found, _ := r.find(s, it) // obstacles has reported what cannot be read
	return found
}

// writes are all that is left to write, by stage.
func (r *Restore) writes(s *inspect.Snapshot) [][]procedure.Write {
	writes := make([][]procedure.Write, stageDependants+1)
	for _, it := range r.items {
		live := r.live(s, it)
		var w []procedure.Write
		switch {
		case it.resource == inspect.Volumes.Resource:
			w = r.provide(s, it)
		case it.only != nil && r.live(s, it.only) != nil:
		case live == nil && it.manifest != nil && !it.adoptOnly && !r.dispensable(s, it):
			w = append(w, r.create(s, it))
		case live != nil && it.resource == kube.Namespaces:
			w = r.relabel(it, live)
		case live != nil && it.resource == inspect.Secrets.Resource && it.owner != nil:
			if owner := r.live(s, it.owner); owner != nil && !metav1.IsControlledBy(live, owner) {
				w = append(w, procedure.Patch(it.resource, live, "hand it to "+it.owner.resource.Object(owner.Name), procedure.Set("metadata.ownerReferences", ownedBy(it.owner, owner))))
			}
		}
		writes[it.stage] = append(writes[it.stage], w...)
	}
	return writes
}

func ownedBy(it *item, live *whole) []any {
	uid := ""
	if live != nil {
		uid = string(live.UID)
	}
	return []any{procedure.Fields{"apiVersion": it.resource.APIVersion(), "kind": it.resource.Kind, "name": it.Name, "uid": uid,
		"controller": true, "blockOwnerDeletion": true}}
}

// body is an item's manifest with its owner, unless that comes later.
func (it *item) body(owner *whole) procedure.Fields {
	body := runtime.DeepCopyJSON(it.manifest)
	if it.owner != nil && it.owner.stage < it.stage {
		body["metadata"].(procedure.Fields)["ownerReferences"] = ownedBy(it.owner, owner)
	}
	return body
}

func (r *Restore) create(s *inspect.Snapshot, it *item) procedure.Write {
	var owner *whole
	if it.owner != nil {
		owner = r.live(s, it.owner)
	}
	what := strings.TrimSuffix("create in "+it.Namespace, " in ")
	w := procedure.Create(it.resource, it.Namespace, it.Name, what, it.body(owner)).Hiding(literals(it.manifest)...)
	if it.resource == inspect.Clusters.Resource {
		w.What += ", suspended"
		return restoring.In(w, &progress{Backup: r.file.Taken, Empty: r.Empty, Moved: r.moved(s, it.cluster)})
	}
	return w
}

// literals are the strings of a manifest that admission must not be allowed to quote back.
func literals(value any) (found []string) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			found = append(found, literals(entry)...)
		}
	case procedure.Fields:
		for key, entry := range value {
			if text, _ := entry.(string); len(text) >= 8 && (key == "value" || key == "secretAccessKey") {
				found = append(found, text)
			}
			found = append(found, literals(entry)...)
		}
	}
	slices.Sort(found)
	return found
}

// relabel gives a namespace that exists the labels by which a grant selects it.
func (r *Restore) relabel(it *item, live *whole) []procedure.Write {
	missing := procedure.Fields{}
	for key, value := range it.saved.Labels {
		if _, has := live.Labels[key]; !has && slices.ContainsFunc(r.items, func(grant *item) bool {
			return grant.resource.Kind == inspect.Grants.Kind && strings.Contains(string(grant.saved.JSON), `"`+key+`"`)
		}) {
			missing[key] = value
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []procedure.Write{procedure.Patch(kube.Namespaces, live, "add the labels that a grant selects", procedure.Set("metadata.labels", missing))}
}

// starts lets the operator at the clusters that this restore created.
func (r *Restore) starts(s *inspect.Snapshot) []procedure.Write {
	var writes []procedure.Write
	for _, c := range r.present(s) {
		if p := ours(c); p != nil && !p.Started {
			p.Started = true
			writes = append(writes, restoring.In(procedure.Patch(inspect.Clusters.Resource, c, "start it in "+c.Namespace, procedure.Set("spec.maintenance", nil)), p))
		}
	}
	return writes
}
