package migrate

import (
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// unsuited lists why the operator cannot take the cluster to a factor. Admission checks none of it,
// and the operator only some, after the spec has changed.
func (p *ReplicationFactor) unsuited(c *inspect.Cluster, factor int) (found inspect.Obstacles) {
	switch {
	case c.Spec.Storage == nil:
		found.Add("run this on the cluster that holds the data", "%s has no storage tier", c.Name)
		return found
	case !c.AutoStorage() || c.Spec.LayoutPolicy == api.PolicyManual:
		found.Add("", "the operator changes the factor only under the Auto layout policy")
		return found
	}
	if len(c.Spec.RemoteClusters) > 0 {
		found.Add("", "the cluster is federated, and the operator cannot change the factor on its other sites")
	}
	if len(c.Spec.Storage.NodeLocalPools) > 0 {
		found.Add("", "the operator cannot stop the nodes of node-local pools")
	}
	if !p.Force && (c.Mode() == string(quorum.Dangerous) || len(c.Status.GatewayTombstones) > 0) {
		found.Add("remove the cause, or add --force", "the operator wants it forced while the consistency mode is dangerous or gateway roles await removal")
	}
	var others []string
	for _, m := range c.Peers() {
		switch {
		case !m.Stores() || m.Backing() != inspect.Auto:
			others = append(others, m.Name)
		case m.Pod != nil && emptyDirVolume(m.Pod.Spec) != "":
			found.Add("", "%s keeps its %s in an emptyDir, so stopping all Pods would empty the store", m.Name, emptyDirVolume(m.Pod.Spec))
		case hasOwnConfig(m.Node):
			found.Add("", "%s has a configuration of its own (network, logging, several disks, fsync or snapshots), in which the operator cannot change the factor", m.Name)
		}
	}
	if len(others) > 0 {
		found.Add("remove them first, and add them again afterwards",
			"the operator would not stop %s, and a Garage process exits when it meets a peer with a higher factor", render.Names(others))
	}
	if nodes := len(autoStorage(c)); nodes < factor {
		found.Add(c.Command("scale", "--storage", fmt.Sprint(factor)), "factor %d needs as many storage nodes, and there are %d", factor, nodes)
	}
	if live := c.Live(); live != nil && len(live.Layout.Roles) > len(c.Peers()) {
		found.Add(c.Command("layout", "--live"), "the layout has roles that no node here stands for, and the rebuilt one would leave them out")
	}
	return found
}

// roomFor checks that the disks can take more copies. What a disk holds bounds Garage's data only
// where the disk is the volume; of a much larger file system it says too little to refuse on.
func roomFor(c *inspect.Cluster, factor int, plan *procedure.Plan) (found inspect.Obstacles) {
	before, _ := c.Layout()
	after := before.With()
	after.Factor = factor
	if factor <= before.Factor || after.Validate() != nil {
		return nil
	}
	data, known := before.DataAtMost()
	answer, short := before.Fits(after, data)
	shared := slices.ContainsFunc(before.Storage(), func(r quorum.Role) bool { return r.Disk == nil || r.Disk.Total > 2*r.Capacity })
	switch {
	case known && answer == quorum.No && !shared:
		found.Add(c.Command("migrate", "storage", "--help"), "%s would lack the room for more copies", shortIDs(short))
	case !known || answer != quorum.Yes:
		plan.Note("Whether the disks have room for more copies is unknown.")
	}
	return found
}

// hasOwnConfig reports whether the operator renders a garage.toml for this node alone.
func hasOwnConfig(n *api.Node) bool {
	spec := n.SpecTree()
	return slices.ContainsFunc([]string{"network", "publicEndpoint", "logging", "storage.dataPaths", "storage.metadataFsync", "storage.dataFsync",
		"storage.metadataSnapshotsDir", "storage.metadataAutoSnapshotInterval"}, func(path string) bool { return spec.At(path) != nil })
}
