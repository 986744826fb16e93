package node

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// roomQueries are the reads that tell whether a new Pod would start. They may be forbidden.
func roomQueries() []inspect.Query {
	return inspect.ListAll("", inspect.Hosts.Collection, inspect.StorageClasses.Collection, inspect.Volumes.Collection)
}

// roomFor makes those reads until the node exists.
func roomFor(namespace, name string) func(*inspect.Snapshot) []inspect.Query {
	return func(s *inspect.Snapshot) []inspect.Query {
		if inspect.Nodes.Get(s, namespace, name) != nil {
			return nil
		}
		return roomQueries()
	}
}

func noteUnknownClasses(plan *procedure.Plan, s *inspect.Snapshot) {
	if len(inspect.StorageClasses.All(s)) == 0 {
		plan.Note("No storage classes are listed, so they were not checked. A node whose claim cannot bind stalls the operator for the whole cluster.")
	}
}

// volumeObstacles is what would keep a new node of that name from getting its volumes.
func volumeObstacles(c *inspect.Cluster, name string, storage *api.NodeStorage, otherClass string) inspect.Obstacles {
	// A node that declares no metadata volume gets a claim of the default class.
	storage = &api.NodeStorage{Metadata: cmp.Or(storage.Metadata, &api.Volume{}), Data: storage.Data, DataPaths: storage.DataPaths}
	return append(leftoverObstacles(c, name, storage), supplyObstacles(c, name, storage, otherClass)...)
}

// leftoverObstacles are the claims that have the names which the operator derives for the node.
func leftoverObstacles(c *inspect.Cluster, name string, storage *api.NodeStorage) (found inspect.Obstacles) {
	metadata, data := inspect.DeclaredClaims(name, storage)
	for _, derived := range append(data, metadata) {
		claim := inspect.Claims.Get(c.Snapshot, c.Namespace, derived)
		named := slices.ContainsFunc(storage.Volumes(), func(v api.Volume) bool { return v.ExistingClaim == derived })
		if claim != nil && !named && !handedOn(c, claim) {
			found.Add("once you no longer need its data: "+render.Kubectl(c.Namespace, "delete", "pvc", derived),
				"the claim %s is left from an earlier node, and %s would refuse it", derived, name)
		}
	}
	return found
}

// handedOn reports whether the operator keeps a scaled-down node's claim for the next scale-up.
func handedOn(c *inspect.Cluster, claim *corev1.PersistentVolumeClaim) bool {
	for _, handoff := range c.Status.ClaimHandoffs {
		if handoff.UID == claim.UID && !api.Deleting(claim) {
			return c.Policy(claim.Labels[api.LabelTier]) == api.PolicyAuto
		}
	}
	return false
}

// supplyObstacles are the volumes that nothing would supply.
func supplyObstacles(c *inspect.Cluster, name string, storage *api.NodeStorage, otherClass string) (found inspect.Obstacles) {
	s := c.Snapshot
	var classes []string
	fallback := ""
	for _, class := range inspect.StorageClasses.All(s) {
		if classes = append(classes, class.Name); isDefault(class) {
			fallback = class.Name
		}
	}
	for _, v := range storage.Volumes() {
		class := *cmp.Or(v.StorageClassName, &fallback)
		declared, anyClass := inspect.StorageClasses.Get(s, "", class), v.StorageClassName == nil && len(classes) == 0
		switch {
		case v.Type == api.VolumeEmptyDir:
		case v.ExistingClaim != "":
			found = append(found, existingClaimObstacles(c, v.ExistingClaim)...)
		case slices.ContainsFunc(inspect.Volumes.All(s), func(pv *corev1.PersistentVolume) bool {
			return pv.Status.Phase == corev1.VolumeAvailable && (anyClass || pv.Spec.StorageClassName == class) &&
				selects(cmp.Or(v.Selector, &metav1.LabelSelector{}), pv.Labels)
		}):
		case v.Selector != nil && inspect.Volumes.Known(s):
			found.Add("create a matching PersistentVolume first", "no available volume matches the selector %s, so %s would never start", metav1.FormatLabelSelector(v.Selector), name)
		case declared != nil && declared.Provisioner == "kubernetes.io/no-provisioner" && inspect.Volumes.Known(s):
			found.Add("create a PersistentVolume of that class first", "the storage class %q provisions nothing and has no available volume, so %s would never start", class, name)
		// A virtual cluster lists no classes at all, and yet provisions from its host's.
		case len(classes) == 0 || declared != nil:
		case class != "":
			found.Add(otherClass, "the storage class %q does not exist, so %s would never start; there are: %s", class, name, render.Names(classes))
		case v.StorageClassName == nil:
			found.Add(otherClass, "a volume names no storage class and none is the default, so %s would never start; there are: %s", name, render.Names(classes))
		}
	}
	return slices.Compact(found)
}

func isDefault(class *storagev1.StorageClass) bool {
	return class.Annotations["storageclass.kubernetes.io/is-default-class"] == api.True ||
		class.Annotations["storageclass.beta.kubernetes.io/is-default-class"] == api.True
}

func existingClaimObstacles(c *inspect.Cluster, name string) (found inspect.Obstacles) {
	if claim := inspect.Claims.Get(c.Snapshot, c.Namespace, name); claim == nil || api.Deleting(claim) {
		found.Add("create it first", "the claim %s does not exist, or is being deleted", name)
	}
	for _, other := range c.Snapshot.Clusters() {
		for _, m := range other.Members {
			if metadata, data := m.Claims(); other.Namespace == c.Namespace && slices.Contains(append(data, metadata), name) {
				found.Add("name another claim", "the claim %s belongs to %s, and two Garage processes would corrupt it", name, m.Name)
			}
		}
	}
	return found
}
