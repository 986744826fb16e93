package migrate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Storage grows the volumes of Auto storage in place. With nothing asked, it brings the claims up to the spec.
type Storage struct {
	Namespace, Name string
	// Metadata and Data hold only the size and the class that were asked for.
	Metadata, Data api.Volume

	acted bool
}

// Needs implements procedure.Procedure.
func (p *Storage) Needs() procedure.Needs {
	return procedure.Needs{Namespace: p.Namespace, Reads: inspect.Workloads(), Optional: []*inspect.Collection{inspect.StorageClasses.Collection},
		Rights: slices.Concat(procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Claims.Resource, "patch"))}
}

// growth is what it takes to bring the volumes to their size.
type growth struct {
	plan    procedure.Plan
	spec    procedure.Fields
	claims  []procedure.Write
	pending []string
	// restart names the claims whose file system grows only when their Pod next starts.
	restart []string
	found   inspect.Obstacles
}

// Next implements procedure.Procedure.
func (p *Storage) Next(s *inspect.Snapshot) procedure.Move {
	c, err := procedure.Select(s, p.Namespace, p.Name)
	switch {
	case err != nil:
		return procedure.Invalid(err)
	case c.Spec.Storage == nil:
		return procedure.Refuse("there is no storage tier", inspect.Obstaclef(c.Command("migrate", "gateway-metadata", "--help"), "%s is an edge gateway or a handle", c.Name))
	case !c.AutoStorage():
		return procedure.Refuse("the storage is Manual", inspect.Obstaclef("raise the size in each GarageNode; for any other change: "+replaceEach(c), "the cluster's volumes do not apply to Manual nodes"))
	case c.Spec.Storage.Replicas == 0 && len(c.Spec.RemoteClusters) == 0 && len(c.Members) > 0:
		return procedure.Refuse("scaling the storage to zero cannot work", inspect.Obstaclef(c.Command("scale", "--storage", fmt.Sprint(len(autoStorage(c)))),
			"spec.storage.replicas is 0, and the operator holds that for good, because no other site would keep the data"))
	}
	g := &growth{spec: procedure.Fields{}}
	g.examine(c, "metadata", c.Spec.Storage.Metadata, p.Metadata)
	g.examine(c, "data", c.Spec.Storage.Data, p.Data)
	if len(g.spec) > 0 {
		g.found = append(g.found, unsettled(c)...)
	}
	if len(g.found) > 0 {
		return procedure.Refuse("the volumes cannot be changed in place", g.found...)
	}
	// The claims come first: the server refuses a growth that their class cannot make, and the operator would only log it.
	if writes := g.claims; len(writes)+len(g.spec) > 0 {
		if len(g.spec) > 0 {
			writes = append(writes, patchCluster(c, "set the new sizes", procedure.Set("spec.storage", g.spec)))
			g.plan.GitEdit(c, "set the same sizes under spec.storage")
		}
		move := procedure.Act(g.plan.Step("wait for the volumes to grow and the cluster to converge"), writes...)
		move.Written = func(int) { p.acted = true }
		return move
	}
	if move := awaitConvergence(c); move != nil {
		return *move
	}
	switch {
	case len(g.pending) > 0:
		move := procedure.Wait("waiting for the storage provider to grow %s", render.Names(g.pending))
		move.CarriesOn = "The new sizes are requested, and the storage provider carries on."
		return move
	case len(g.restart) > 0:
		move := procedure.Wait("waiting for the file systems of %s to grow; where the driver cannot do that online, restart their Pods one at a time", render.Names(g.restart))
		move.CarriesOn = "The volumes have grown."
		return move
	case p.acted:
		return procedure.Done("every claim of %s has its new size", c.Name)
	}
	return procedure.Done("nothing to do: every claim of %s has the size and the class of its spec", c.Name)
}

func autoStorage(c *inspect.Cluster) []*inspect.Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *inspect.Member) bool { return !m.Stores() || m.Backing() != inspect.Auto })
}

func replaceEach(c *inspect.Cluster) string {
	return render.Plugin(c.Namespace, "replace", "node", "OLD", "NEW") + ", for one node after another"
}

// otherRoute is how to make a change that is no growth.
func otherRoute(c *inspect.Cluster) string {
	route := c.Command("migrate", "layout-policy", "--storage-only") + ", then " + replaceEach(c)
	if len(c.Spec.RemoteClusters) > 0 {
		route += "; or, if the other sites can hold every copy, scale the storage to 0, delete its claims, edit the volumes and scale it up"
	}
	return route
}

// examine compares one volume of the spec with what was asked, and with the claims.
func (g *growth) examine(c *inspect.Cluster, name string, spec *api.Volume, asked api.Volume) {
	spec = cmp.Or(spec, &api.Volume{})
	why := "scaling to zero first cannot work, because no other site would keep the data"
	if len(c.Spec.RemoteClusters) > 0 {
		why = "only growth is admitted while nodes run"
	}
	size, class := cmp.Or(asked.Size, spec.Size), cmp.Or(asked.StorageClassName, spec.StorageClassName)
	var small, otherClass []string
	for _, m := range autoStorage(c) {
		metadata, data := m.Claims()
		volume, names := m.Node.Spec.Storage.Metadata, []string{metadata}
		if name == "data" {
			volume, names = m.Node.Spec.Storage.Data, data
		}
		if volume == nil || len(names) != 1 || names[0] == "" {
			if asked != (api.Volume{}) {
				g.found.Add(otherRoute(c), "the %s of %s is not one claim, but an emptyDir or several disks", name, m.Name)
			}
			continue
		}
		claim, has := inspect.Claims.Get(c.Snapshot, c.Namespace, names[0]), volume.StorageClassName
		if claim != nil {
			has = claim.Spec.StorageClassName
		}
		switch {
		case class != nil && (has == nil || *has != *class):
			otherClass = append(otherClass, names[0])
		case claim == nil && size != nil:
			g.pending = append(g.pending, names[0])
		case size != nil && g.grow(c, claim, *size):
			small = append(small, claim.Name)
		}
	}
	if len(otherClass) > 0 {
		g.found.Add(otherRoute(c), "%s would have to move to the class %s, and a claim keeps its class; %s", render.Names(otherClass), *class, why)
	}
	if len(small) > 0 {
		g.plan.OneWay("grow %s to %s", render.Names(small), size)
	}
	switch {
	case asked.Size == nil || spec.Size != nil && asked.Size.Equal(*spec.Size):
	case spec.Size != nil && asked.Size.Cmp(*spec.Size) < 0:
		g.found.Add(otherRoute(c), "the %s volumes have %s, and a volume cannot shrink to %s; %s", name, spec.Size, asked.Size, why)
	default:
		g.spec[name] = procedure.Fields{"size": asked.Size.String()}
		g.plan.OneWay("set spec.storage.%s.size: %s", name, asked.Size)
		if name == "data" {
			g.plan.Note("Each node's capacity in the layout grows with it, one node at a time, which can move data.")
		}
	}
}

// grow reports whether the claim has to be asked for more. The operator does that only for claims
// that it made, not for those taken over from a legacy StatefulSet.
func (g *growth) grow(c *inspect.Cluster, claim *corev1.PersistentVolumeClaim, size resource.Quantity) bool {
	if claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 {
		offline := slices.ContainsFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
			return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue
		})
		switch status := claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]; {
		case claim.Status.Capacity.Storage().Cmp(size) >= 0:
		case status == corev1.PersistentVolumeClaimControllerResizeInfeasible || status == corev1.PersistentVolumeClaimNodeResizeInfeasible:
			g.found.Add(render.Kubectl(c.Namespace, "describe", "pvc", claim.Name), "the storage provider cannot grow %s to %s", claim.Name, &size)
		case offline:
			g.restart = append(g.restart, claim.Name)
		default:
			g.pending = append(g.pending, claim.Name)
		}
		return false
	}
	className := *cmp.Or(claim.Spec.StorageClassName, new(string))
	if class := inspect.StorageClasses.Get(c.Snapshot, "", className); className == "" || class != nil && !*cmp.Or(class.AllowVolumeExpansion, new(bool)) {
		g.found.Add(otherRoute(c), "%s cannot grow: its class %q does not allow volume expansion", claim.Name, className)
	}
	g.claims = append(g.claims, procedure.Patch(inspect.Claims.Resource, claim, "ask for "+size.String(), procedure.Set("spec.resources.requests.storage", size.String())))
	return true
}
