package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const (
	metadataMemo procedure.Memo[metadataRecord] = "migrate-gateway-metadata"
	// nudgeAfter spaces the writes that wake the operator, which otherwise visits an idle edge every five minutes.
	nudgeAfter = 30 * time.Second
)

type metadataRecord struct {
	retirement
	Replicas  int        `json:"replicas"`
	AutoApply bool       `json:"autoApply"`
	Volume    api.Volume `json:"volume"`
	Nudged    time.Time  `json:"nudged"`
	Skipped   time.Time  `json:"skipped,omitzero"`
}

// GatewayMetadata changes an edge gateway's metadata volume, which takes new gateways.
type GatewayMetadata struct {
	Namespace, Name string
	// Volume holds only the type, the size and the class that were asked for.
	Volume api.Volume
}

func (p *GatewayMetadata) name(s *inspect.Snapshot) string {
	return onlyOne(s, p.Name, func(c *inspect.Cluster) bool { return c.Shape() == api.ShapeEdge })
}

// Needs implements procedure.Procedure.
func (p *GatewayMetadata) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Optional:  []*inspect.Collection{inspect.StorageClasses.Collection},
		Live:      func(s *inspect.Snapshot) *inspect.Cluster { return selecting(p.Namespace, p.name(s))(s) },
		Rights:    slices.Concat(procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Claims.Resource, "delete")),
	}
}

// Next implements procedure.Procedure.
func (p *GatewayMetadata) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.name(s), metadataMemo, p.next)
}

func (p *GatewayMetadata) next(edge *inspect.Cluster, record *metadataRecord) procedure.Move {
	switch {
	case edge.Shape() != api.ShapeEdge:
		return procedure.Refuse(edge.Name + " is not an edge gateway")
	case edge.Owner == nil || edge.Owner.Spec.Storage == nil:
		return procedure.Refuse("the edge's storage cluster is not in this namespace", inspect.Obstaclef("",
			"stopped gateways cannot acknowledge their own removal, and only their storage cluster can be told to skip them"))
	case record == nil && p.Volume == api.Volume{}:
		return procedure.Invalid(errors.New("say what to change with --size, --storage-class or --type"))
	}
	want := p.Volume
	if want == (api.Volume{}) {
		want = record.Volume
	}
	have := cmp.Or(edge.Spec.Gateway.Metadata, &api.Volume{})
	inSpec, inTemplate := hasVolume(*have, want), templateHas(edge, *have)
	switch {
	case record == nil && inSpec && inTemplate:
		return procedure.Done("nothing to do: the gateways of %s already have that volume", edge.Name)
	case record == nil:
		return stopGateways(edge, want)
	case edge.Spec.Gateway.Replicas == 0:
		record.Volume = want
		return paced(changeVolume(edge, record, inSpec, inTemplate))
	case !inSpec || !inTemplate:
		return procedure.Fail("the gateways were scaled up without that volume", inspect.Obstaclef("keep whatever manages the edge from undoing changes, then run this again",
			"spec.gateway.replicas is %d, and the volume can change only at 0", edge.Spec.Gateway.Replicas)).Then(restoreEdge(edge, record, nil))
	}
	return paced(awaitGateways(edge, record))
}

func hasVolume(have, want api.Volume) bool {
	return (want.Type == "" || (want.Type == api.VolumeEmptyDir) == (have.Type == api.VolumeEmptyDir)) &&
		(want.Size == nil || have.Size != nil && have.Size.Equal(*want.Size)) &&
		(want.StorageClassName == nil || have.StorageClassName != nil && *have.StorageClassName == *want.StorageClassName)
}

// templateHas reports whether the edge's StatefulSet makes such volumes.
func templateHas(edge *inspect.Cluster, volume api.Volume) bool {
	set := inspect.StatefulSets.Get(edge.Snapshot, edge.Namespace, edge.GatewayWorkload())
	switch {
	case set == nil || api.Deleting(set):
		return !inspect.StatefulSets.Known(edge.Snapshot)
	case len(set.Spec.VolumeClaimTemplates) == 0:
		return volume.Type == api.VolumeEmptyDir
	}
	claim := set.Spec.VolumeClaimTemplates[0].Spec
	return hasVolume(api.Volume{Size: claim.Resources.Requests.Storage(), StorageClassName: claim.StorageClassName}, volume)
}

func metadataPlan(edge *inspect.Cluster, replicas int) *procedure.Plan {
	return (&procedure.Plan{}).
		OneWay("scale %s to 0, and have the operator remove its gateways' roles", edge.Name).
		Step("have %s skip them, once they are the only nodes down, so that the layout settles", edge.Owner.Name).
		OneWay("delete their claims, and change spec.gateway.metadata").
		Step("scale back to %d, and wait for the new gateways' roles", replicas)
}

func stopGateways(edge *inspect.Cluster, want api.Volume) procedure.Move {
	record := &metadataRecord{retirement: newRetirement(edge), Replicas: edge.Spec.Gateway.Replicas, AutoApply: edge.Spec.LayoutManagement.AutoApply, Volume: want}
	record.Nudged = record.Since
	plan := metadataPlan(edge, record.Replicas).Note("S3 through %s is down in between. The storage nodes keep serving.", inspect.Services.Object(edge.Name)).
		GitEdit(edge, "pause it for the duration, and then set the same spec.gateway.metadata")
	plan.Confirm = &procedure.Confirmation{Name: edge.Name, Why: "stops every gateway and deletes their identities"}
	found := edge.Busy()
	if len(found) == 0 && record.Replicas > 0 {
		found = slices.Concat(unsettled(edge), unsettled(edge.Owner), layoutHindrances(edge, plan))
	}
	if edge.Policy(api.TierGateway) != api.PolicyAuto {
		found.Add("", "the operator does not manage the StatefulSet of a Manual edge")
	}
	if have := edge.Spec.Gateway.Metadata; want.StorageClassName != nil && cmp.Or(want.Type, cmp.Or(have, &api.Volume{}).Type) == api.VolumeEmptyDir {
		found.Add("add --type PersistentVolumeClaim, or leave the class out", "an emptyDir has no storage class")
	} else if class := want.StorageClassName; class != nil && inspect.StorageClasses.Known(edge.Snapshot) && inspect.StorageClasses.Get(edge.Snapshot, "", *class) == nil {
		found.Add(render.Command("kubectl", "get", "storageclass"), "there is no storage class %q", *class)
	}
	for _, id := range record.IDs {
		if role := edge.Live().Role(id); !slices.Contains(role.Tags, uidTag(edge)) || edge.Spec.Zone != "" && role.Zone != edge.Spec.Zone {
			found.Add(edge.Command("layout", "--live"), "the role %s lacks the edge's cluster-uid tag or zone, so the operator would never remove it", api.ShortID(id))
		}
	}
	if len(found) > 0 {
		return procedure.Refuse("the gateways' volume cannot be changed now", found...)
	}
	spec := procedure.Fields{"gateway": procedure.Fields{"replicas": 0}, "layoutManagement": procedure.Fields{"autoApply": true}}
	return procedure.Act(plan, metadataMemo.In(patchCluster(edge, "scale it to 0, and let the operator remove the roles", procedure.Fields{"spec": spec}), record))
}

// changeVolume is everything that happens at zero replicas.
func changeVolume(edge *inspect.Cluster, record *metadataRecord, inSpec, inTemplate bool) procedure.Move {
	store, now, plan := edge.Owner, edge.Snapshot.Now.UTC(), metadataPlan(edge, record.Replicas)
	wait := func(format string, args ...any) procedure.Move {
		move := procedure.Wait(format, args...).With(plan)
		move.CarriesOn = "The edge stays at 0 gateways until this is finished."
		return move
	}
	nudge := func(awaited string) procedure.Move {
		if now.Sub(record.Nudged) < nudgeAfter || edge.Frozen() == inspect.FrozenOperatorDown || edge.Spec.Maintenance.Suspended {
			return wait("waiting for the operator to %s", awaited)
		}
		record.Nudged = now
		return procedure.Act(plan, metadataMemo.Save(edge, "wake the operator, to "+awaited, record))
	}
	_, skipping := store.Annotations[annotate.SkipDeadNodes]
	switch {
	case len(edge.Pods) > 0:
		return wait("waiting for the gateways to stop")
	case record.remain(store):
		return nudge("remove the old gateways' roles")
	case skipping:
		move := wait("waiting for the operator to skip the old gateways")
		if !record.Skipped.IsZero() { // left armed, it would skip whichever nodes are down when it fires
			move.Withdraw = []procedure.Write{procedure.Annotate(inspect.Clusters.Resource, store, "withdraw the request to skip dead nodes", annotate.SkipDeadNodes, nil)}
		}
		return move
	case !store.History().Settled() && now.Sub(record.Skipped) < 2*nudgeAfter:
		return wait("waiting for the layout to settle")
	case !store.History().Settled():
		if why := unsafeToSkip(store, record, plan); why != "" {
			return wait("the layout waits for the old gateways, and they cannot be skipped while %s", why)
		}
		record.Skipped = now
		return procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, store, "skip the old gateways, the only nodes that are down", annotate.SkipDeadNodes, api.True),
			metadataMemo.Save(edge, "note when that was", record).AnyVersion(edge))
	}
	var deletions []procedure.Write
	for _, claim := range inspect.Claims.In(edge.Snapshot, edge.Namespace) {
		ordinal, own := strings.CutPrefix(claim.Name, "metadata-"+edge.GatewayWorkload()+"-")
		if own && strings.Trim(ordinal, "0123456789") == "" && claim.Labels[api.LabelInstance] == edge.Name && !api.Deleting(claim) {
			deletions = append(deletions, procedure.Delete(inspect.Claims.Resource, claim, "delete the retired gateway's claim"))
		}
	}
	switch {
	case len(deletions) > 0:
		return procedure.Act(plan, deletions...)
	case !inSpec:
		record.Nudged = now
		return procedure.Act(plan, metadataMemo.In(patchCluster(edge, "change spec.gateway.metadata", procedure.Set("spec.gateway.metadata", volumePatch(record.Volume))), record))
	case !inTemplate:
		return nudge("make the StatefulSet anew")
	case record.Replicas == 0:
		return procedure.Done("%s has the new volume, and stays at 0 gateways", edge.Name).Then(restoreEdge(edge, record, nil))
	}
	return procedure.Act(plan, restoreEdge(edge, record, record))
}

// unsafeToSkip is empty when skipping dead nodes, which acts on the whole store, would skip only the old gateways.
func unsafeToSkip(store *inspect.Cluster, record *metadataRecord, plan *procedure.Plan) string {
	if _, armed := store.Annotations[annotate.AllowMissingData]; armed {
		return annotate.AllowMissingData + " is set on " + store.Name
	}
	if busy := store.Busy(); len(busy) > 0 {
		return busy[0].Message
	}
	for _, m := range store.Peers() {
		if m.Assess().State != inspect.Up {
			return m.Name + " is not up"
		}
	}
	live := store.Live()
	if live == nil {
		plan.Unchecked = []string{fmt.Sprintf("whether the old gateways are the only nodes down: %v", store.LiveError())}
		return ""
	}
	down := store.OutIDs()
	for _, node := range live.Nodes {
		if node.Draining && !node.Up && !slices.Contains(record.IDs, node.ID) {
			down = append(down, node.ID)
		}
	}
	if len(down) > 0 {
		return "Garage cannot reach " + shortIDs(down) + " either"
	}
	return ""
}

func volumePatch(volume api.Volume) any {
	if volume.Type != api.VolumeEmptyDir {
		return volume
	}
	patch := procedure.Fields{"type": volume.Type, "storageClassName": nil, "accessModes": nil, "selector": nil, "labels": nil, "annotations": nil}
	if volume.Size != nil {
		patch["size"] = volume.Size
	}
	return patch
}

// restoreEdge puts back what stopGateways changed, and keeps or removes the memo.
func restoreEdge(edge *inspect.Cluster, record, keep *metadataRecord) procedure.Write {
	spec := procedure.Fields{"gateway": procedure.Fields{"replicas": record.Replicas}, "layoutManagement": procedure.Fields{"autoApply": record.AutoApply}}
	return metadataMemo.In(patchCluster(edge, fmt.Sprintf("scale it to %d, and restore autoApply", record.Replicas), procedure.Fields{"spec": spec}), keep)
}

// awaitGateways needs the layout's word: an edge is Ready and connected before its Pods have roles.
func awaitGateways(edge *inspect.Cluster, record *metadataRecord) procedure.Move {
	if move := awaitConvergence(edge); move != nil {
		return *move
	}
	placed := gatewayRoles(edge) >= record.Others+edge.Spec.Gateway.Replicas
	for _, m := range edge.Members {
		placed = placed && (edge.Live() == nil || edge.Live().Role(m.ID()) != nil)
	}
	switch connected := edge.Status.Conditions.Get(api.GatewayConnected); {
	case !placed:
		return procedure.Wait("waiting for the new gateways to take their roles")
	case connected.False():
		return procedure.Wait("waiting for the gateways to connect: %s", inspect.OperatorSays(connected))
	case !edge.History().Settled() || !edge.Owner.Converged():
		return procedure.Wait("waiting for %s to settle", edge.Owner.Name)
	}
	return procedure.Done("the gateways of %s run on the new volume", edge.Name).Showing(record.result(edge)).Then(metadataMemo.Forget(edge)...)
}
