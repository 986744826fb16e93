package restore

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// stage orders a restore. Nothing in one stage depends on anything else in it.
type stage int

const (
	stageNamespaces stage = iota
	// stageSources has the Secrets and ConfigMaps that are there before their users.
	stageSources
	// stageStores and stageAttached create clusters suspended, so that none starts without its nodes.
	stageStores
	stageAttached
	// stageOwned has volumes, grants, Admin tokens and the Secrets that a cluster must own.
	stageOwned
	stageClaims
	stageNodes
	// stageDependants follows once the nodes have shown their identities.
	stageDependants
)

type objectID struct {
	kind string
	api.Ref
}

// item is one object that a restore brings back.
type item struct {
	resource kube.Resource
	api.Ref
	stage stage
	// manifest is nil for a Secret that the file lacks, which the user must supply.
	manifest procedure.Fields
	// saved is the object as the file has it, and id its Garage ID there, if that must be kept.
	saved *whole
	id    string
	// cluster is the one that the item is, or belongs to.
	cluster *inspect.Cluster
	// owner controls the object. Its new UID is known only once it exists.
	owner *item
	// adoptOnly is for a Secret that the operator writes again, unless an ownerless copy is in its way.
	adoptOnly bool
	// only is set on a Secret that is made up for one key, and is needed only if that key is.
	only *item
	// partner is a claim's volume and a volume's claim. Those of an edge gateway are disposable.
	partner    *item
	disposable bool
}

func (it *item) String() string { return backup.Label(it.resource, it.Ref) }

func (it *item) set(value any, path ...string) {
	_ = unstructured.SetNestedField(it.manifest, value, path...) // the API server has checked the shape
}

func (it *item) unset(path ...string) { unstructured.RemoveNestedField(it.manifest, path...) }

func (it *item) annotate(key string, value any) {
	if it.unset("metadata", "annotations", key); value != nil {
		it.set(value, "metadata", "annotations", key)
	}
}

// supporting are the built-in kinds that a restore writes.
func supporting() []kube.Resource {
	return []kube.Resource{kube.Namespaces, inspect.Secrets.Resource, inspect.ConfigMaps.Resource, inspect.Volumes.Resource, inspect.Claims.Resource}
}

// add plans to create a saved object, cleaned of what the old API server and the operator gave it.
func (r *Restore) add(resource kube.Resource, saved *whole, stage stage, cluster *inspect.Cluster) *item {
	it := &item{resource: resource, Ref: api.RefTo(saved), stage: stage, saved: saved, cluster: cluster, manifest: saved.content()}
	it.manifest["metadata"] = procedure.Fields{"name": saved.Name}
	if saved.Namespace != "" {
		it.set(saved.Namespace, "metadata", "namespace")
	}
	for key, value := range saved.Labels {
		it.set(value, "metadata", "labels", key)
	}
	requests := annotate.Keys()
	for _, key := range slices.Sorted(maps.Keys(saved.Annotations)) {
		if slices.Contains(requests, key) {
			r.note("The request %s on %s is left out, because it would fire again.", key, it)
		} else if !boundToThePast(key) {
			it.annotate(key, saved.Annotations[key])
		}
	}
	return r.plan(it)
}

func (r *Restore) plan(it *item) *item {
	r.items, r.planned[objectID{it.resource.Kind, it.Ref}] = append(r.items, it), it
	return it
}

// boundToThePast knows the annotations that hold a UID, a counter or a binding that is gone.
func boundToThePast(key string) bool {
	return slices.Contains(api.TransientAnnotations(), key) || strings.HasPrefix(key, api.PluginPrefix) ||
		slices.Contains([]string{api.AnnotationLastApplied, "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller",
			"volume.kubernetes.io/selected-node"}, key)
}

// build turns the file into items.
func (r *Restore) build() {
	for _, name := range r.namespaces {
		if saved := r.kinds.of(kube.Namespaces).Get(r.saved, "", name); saved != nil {
			it := r.add(kube.Namespaces, saved, stageNamespaces, nil)
			it.unset("spec")
		} else {
			r.add(kube.Namespaces, wholeOf(metav1.ObjectMeta{Name: name}, api.Source{JSON: []byte(`{"apiVersion":"v1","kind":"Namespace"}`)}), stageNamespaces, nil)
		}
	}
	for _, c := range r.clusters {
		r.addCluster(c)
	}
	for _, resource := range r.others {
		for _, saved := range r.objects(resource) {
			r.addDependant(resource, saved)
		}
	}
	for _, c := range r.clusters {
		r.addOwnedSecrets(c)
	}
	r.addReferences()
	slices.SortStableFunc(r.items, func(a, b *item) int { return int(a.stage - b.stage) })
}

func (r *Restore) addCluster(c *inspect.Cluster) {
	stage := stageStores
	if c.Owner != c {
		stage = stageAttached
	}
	it := r.add(inspect.Clusters.Resource, wholeOf(c.ObjectMeta, c.Source), stage, c)
	it.set(true, "spec", "maintenance", "suspended")
	if c.Spec.Maintenance.Suspended {
		r.note("%s was suspended; it comes back running.", it)
	}
	if r.rebuilds(c) {
		it.annotate(api.AnnotationOperatorTokenID, nil)
	}
	for _, m := range c.Members {
		switch {
		case m.Node == nil:
			r.addBareMember(m)
		case m.Backing() == inspect.NodeLocal:
			r.note("The operator makes the node-local members of %s again, on whatever their hosts' paths hold. Their IDs cannot be pinned.", it)
		case m.Backing() == inspect.Auto && r.rebuilds(c): // the operator makes these
		case api.Deleting(m.Node):
			r.note("%s was being deleted and is left out.", backup.Label(inspect.Nodes.Resource, api.RefTo(m.Node)))
		default:
			r.addNode(m, it)
		}
	}
	if c.Status.StorageDrain != nil && !r.rebuilds(c) {
		r.note("The drain of %s in %s is not resumed: that node gets its role back.", c.Status.StorageDrain.Actor.Name, c.Namespace)
	}
}

func (r *Restore) addDependant(resource kube.Resource, saved *whole) {
	c := r.saved.Cluster(saved.Spec.ClusterRef.In(saved.Namespace))
	switch {
	case api.Deleting(saved):
		r.note("%s was being deleted and is left out.", backup.Label(resource, api.RefTo(saved)))
	case saved.Labels[api.LabelCOSI] != "":
		r.note("Buckets and keys that COSI manages are left to it.")
	case resource.Kind == inspect.Grants.Kind || resource.Kind == inspect.AdminTokens.Kind:
		r.add(resource, saved, stageOwned, c)
	case resource.Kind == api.KindBucket:
		r.pinBucket(r.add(resource, saved, stageDependants, c))
	case resource.Kind == api.KindKey:
		r.pinKey(r.add(resource, saved, stageDependants, c))
	default:
		r.add(resource, saved, stageDependants, c)
	}
}

// pinBucket adopts by ID, since the operator refuses a bucket that it finds only by alias.
func (r *Restore) pinBucket(it *item) {
	if r.rebuilds(it.cluster) {
		it.unset("spec", "bucketId")
	} else if it.id = it.saved.id(); it.id != "" {
		it.set(it.id, "spec", "bucketId")
	}
}

// rebuilds reports whether a cluster's store starts empty. One that is run elsewhere never does.
func (r *Restore) rebuilds(c *inspect.Cluster) bool {
	return r.Empty && c != nil && c.Store != nil && c.Store.Spec.Storage != nil
}
