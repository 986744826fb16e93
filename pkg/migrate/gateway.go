package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const gatewayMemo procedure.Memo[gatewayRecord] = "migrate-gateway"

type gatewayRecord struct {
	retirement
	Edge string    `json:"edge"`
	UID  types.UID `json:"edgeUid"`
	// Tier is the edge's spec.gateway.
	Tier any `json:"gateway"`
}

// keptManifest names the Secret that keeps the deleted edge. Its spec may hold secrets in variables.
func (r *gatewayRecord) keptManifest() api.SecretKey {
	return api.SecretKey{Name: r.Edge + "-manifest-" + api.ShortID(string(r.UID)), Key: "garagecluster.json"}
}

// Gateway replaces an edge gateway by a gateway tier in its storage cluster.
type Gateway struct {
	// Name is the storage cluster's, or the edge's.
	Namespace, Name string

	tier trial
}

// Needs implements procedure.Procedure.
func (p *Gateway) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.Services.Collection),
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			store, edge, _, err := p.find(s)
			if err != nil || edge == nil || api.Deleting(edge) {
				return nil
			}
			kept := (&gatewayRecord{Edge: edge.Name, UID: edge.UID}).keptManifest()
			return append(inspect.ListAll("", inspect.Buckets.Collection, inspect.Keys.Collection), inspect.Secrets.Named(store.Namespace, kept.Name))
		},
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			store, _, _, _ := p.find(s)
			return store
		},
		Rights: slices.Concat(procedure.May(inspect.Clusters.Resource, "patch", "delete"), procedure.May(inspect.Secrets.Resource, "get", "create"),
			procedure.May(inspect.Buckets.Resource, "list"), procedure.May(inspect.Keys.Resource, "list")),
	}
}

// find returns the two clusters. The edge is nil once it is gone, and its name then still selects the store.
func (p *Gateway) find(s *inspect.Snapshot) (store, edge *inspect.Cluster, record *gatewayRecord, err error) {
	name := onlyOne(s, p.Name, func(c *inspect.Cluster) bool { return c.Spec.Storage != nil })
	for _, c := range s.Clusters() {
		if record, _ := gatewayMemo.Read(c); record != nil && record.Edge == p.Name {
			name = c.Name
		}
	}
	if store, err = procedure.Select(s, p.Namespace, name); err != nil {
		return nil, nil, nil, err
	}
	if store.Shape() == api.ShapeEdge && store.Owner != nil && store.Owner.Spec.Storage != nil {
		store, edge = store.Owner, store
	}
	if record, err = gatewayMemo.Read(store); err != nil {
		return nil, nil, nil, err
	}
	edges := slices.DeleteFunc(slices.Clone(store.Attached), func(c *inspect.Cluster) bool {
		return c.Shape() != api.ShapeEdge || record != nil && c.UID != record.UID || record == nil && edge != nil && c != edge
	})
	if len(edges) > 1 {
		return nil, nil, nil, fmt.Errorf("%s has several edge gateways; name the one to move, such as %s", store.Name, edges[0].Name)
	}
	return store, append(edges, nil)[0], record, nil
}

// Next implements procedure.Procedure.
func (p *Gateway) Next(s *inspect.Snapshot) procedure.Move {
	store, edge, record, err := p.find(s)
	switch {
	case err != nil:
		return procedure.Invalid(err)
	case store.Spec.Storage == nil:
		return procedure.Refuse("there is no storage cluster to move the gateways into", inspect.Obstaclef("", "%s has no storage tier, and refers to none in this namespace", store.Name))
	case record == nil && edge == nil:
		return procedure.Done("nothing to migrate: no edge gateway in this namespace connects to %s", store.Name)
	case record == nil || edge != nil && !api.Deleting(edge):
		return p.retire(store, edge, record)
	}
	move := paced(replaceEdge(store, edge, record))
	move.Since = record.Since
	return move
}

// replaceEdge is everything that follows the edge's deletion.
func replaceEdge(store, edge *inspect.Cluster, record *gatewayRecord) procedure.Move {
	if edge == nil && store.Spec.Gateway != nil {
		return awaitTier(store, record)
	}
	plan := (&procedure.Plan{}).Step("add the edge's spec.gateway to %s, and wait for the new gateways' roles", store.Name)
	wait := func(format string, args ...any) procedure.Move {
		move := procedure.Wait(format, args...).With(plan)
		move.CarriesOn = "The edge is deleted, and the new gateways are not added yet."
		return move
	}
	switch {
	case edge != nil:
		return wait("waiting for the operator to remove the roles of %s and let it go", edge.Name)
	case inspect.Services.Get(store.Snapshot, store.Namespace, store.GatewayWorkload()) != nil:
		return wait("waiting for %s to go", inspect.Services.Object(store.GatewayWorkload()))
	case record.remain(store) && store.Live() != nil:
		return procedure.Fail("the edge is gone, and its roles are not", inspect.Obstaclef("remove them with garage layout remove and garage layout apply, then run this again",
			"the operator could not take %s out of the layout", cmp.Or(shortIDs(record.IDs), "the old gateways")))
	case record.remain(store) || !store.History().Settled():
		return wait("waiting for the layout to settle without the old gateways")
	case len(store.Busy()) > 0:
		return wait("held up because %s", store.Busy()[0].Message)
	}
	return procedure.Act(plan, addTier(store, record))
}

func addTier(store *inspect.Cluster, record *gatewayRecord) procedure.Write {
	return patchCluster(store, "add the gateway tier", procedure.Set("spec.gateway", record.Tier))
}

// retire deletes the edge while its Pods run: stopped ones could not acknowledge the layout without them.
func (p *Gateway) retire(store, edge *inspect.Cluster, saved *gatewayRecord) procedure.Move {
	if err := edge.Malformed(); err != nil {
		return procedure.Invalid(err)
	}
	record := &gatewayRecord{retirement: newRetirement(edge), Edge: edge.Name, UID: edge.UID, Tier: edge.SpecTree()[api.TierGateway]}
	plan := (&procedure.Plan{Confirm: &procedure.Confirmation{Name: edge.Name, Why: "deletes the edge gateway " + edge.Name}}).
		Step("keep the manifest of %s in %s", edge.Name, inspect.Secrets.Object(record.keptManifest().Name)).
		OneWay("delete %s, and wait for its roles to leave the layout", edge.Object()).
		Step("add its spec.gateway to %s, and wait for %s with new identities", store.Name, render.Count(edge.Spec.Gateway.Replicas, "gateway")).
		Note("The gateways are down in between. Afterwards clients reach them through %s.", inspect.Services.Object(store.GatewayWorkload())).
		GitEdit(edge, "remove it first, without pruning").GitEdit(store, "add the edge's spec.gateway afterwards")
	if lost := settingsLost(edge, store); len(lost) > 0 {
		plan.Note("The gateways will have the storage cluster's settings, not the edge's, for %s.", render.Names(lost))
	}
	found := slices.Concat(unsettled(edge), dependents(edge), layoutHindrances(store, plan))
	if len(store.Busy()) == 0 { // which the edge's already include
		found = append(found, unsettled(store)...)
	}
	if store.Spec.Gateway != nil {
		found.Add("remove spec.gateway from "+store.Name+" first", "%s already has a gateway tier; if that clashes with the edge's Service, the edge's deletion never ends", store.Name)
	}
	if store.Policy(api.TierGateway) != api.PolicyAuto || edge.Policy(api.TierGateway) != api.PolicyAuto {
		found.Add("", "the operator makes and retires gateways only under the Auto layout policy")
	}
	if edge.Spec.Gateway.Replicas == 0 {
		found.Add("", "%s has no gateway to move", edge.Name)
	}
	if service := inspect.Services.Get(store.Snapshot, store.Namespace, store.GatewayWorkload()); service != nil && !metav1.IsControlledBy(service, edge) && store.Spec.Gateway == nil {
		found.Add("", "the gateway tier needs the name of %s, which belongs to something else", inspect.Services.Object(service.Name))
	}
	if len(found) == 0 && !p.tier.tried {
		return p.tier.try(addTier(store, record))
	}
	if p.tier.refused() {
		found.Add("", "admission would refuse the gateway tier once the edge is gone: %v", p.tier.refusal)
	}
	if len(found) > 0 {
		return procedure.Refuse("the edge gateway cannot be moved into "+store.Name, found...)
	}
	kept, err := inspect.Secrets.Fetch(store.Snapshot, store.Namespace, record.keptManifest().Name)
	switch {
	case err != nil:
		return procedure.Invalid(err)
	case kept == nil:
		return procedure.Act(plan, createSecret(store, record.keptManifest(), edge.JSON, "keep the edge's manifest", nil))
	case saved == nil || !reflect.DeepEqual(saved.Tier, record.Tier) || !slices.Equal(saved.IDs, record.IDs):
		return procedure.Act(plan, gatewayMemo.Save(store, "record the edge's gateways", record))
	}
	return procedure.Act(plan, procedure.Delete(inspect.Clusters.Resource, edge, "delete it while its Pods run"))
}

// settingsLost names the edge's own settings outside its gateway tier.
func settingsLost(edge, store *inspect.Cluster) (lost []string) {
	edgeSpec, storeSpec := edge.SpecTree(), store.SpecTree()
	for _, field := range slices.Sorted(maps.Keys(edgeSpec)) {
		byDefault := field == "webApi" && edgeSpec.At("webApi.rootDomain") == "."+edge.Name+"."+edge.Namespace+".svc"
		if !byDefault && !slices.Contains([]string{"gateway", "connectTo", "maintenance", "layoutManagement"}, field) && !reflect.DeepEqual(edgeSpec[field], storeSpec[field]) {
			lost = append(lost, "spec."+field)
		}
	}
	return lost
}

// dependents lists what the operator would delete with the edge, from Garage too, in any namespace.
func dependents(edge *inspect.Cluster) (found inspect.Obstacles) {
	s := edge.Snapshot
	if err := cmp.Or(s.Unread(inspect.Buckets.Collection), s.Unread(inspect.Keys.Collection)); err != nil && !api.Deleting(edge) {
		found.Add("run this as a user who may list both everywhere", "deleting the edge deletes the buckets and keys that refer to it, and they could not be looked for: %v", err)
	}
	var names []string
	for _, b := range edge.Buckets {
		names = append(names, inspect.Buckets.Object(b.Name)+" in "+b.Namespace)
	}
	for _, k := range edge.Keys {
		names = append(names, inspect.Keys.Object(k.Name)+" in "+k.Namespace)
	}
	for _, m := range edge.Members {
		if m.Node != nil {
			names = append(names, m.Object())
		}
	}
	for _, c := range s.Clusters() {
		if to := c.Spec.ConnectTo; to != nil && to.ClusterRef != nil && to.ClusterRef.In(c.Namespace) == api.RefTo(edge) {
			names = append(names, "all that refers to "+c.Object())
		}
	}
	if len(names) > 0 {
		found.Add("make them refer to "+edge.Owner.Name+" first", "deleting %s would delete %s, and the data of any bucket with it", edge.Name, render.Names(names))
	}
	return found
}

func awaitTier(store *inspect.Cluster, record *gatewayRecord) procedure.Move {
	serving := 0
	for _, m := range store.Members {
		if !m.Stores() && m.Serving() && m.HoldsRole() {
			serving++
		}
	}
	move := awaitConvergence(store)
	switch {
	case move != nil && move.State != procedure.StateWait:
		return *move
	case serving < store.Spec.Gateway.Replicas && store.Current(api.Ready).Reason != api.ReasonReconcileFailed:
		return procedure.Wait("waiting for the new gateways to take their roles: %d of %d", serving, store.Spec.Gateway.Replicas)
	case move != nil:
		return *move
	case !store.Current(api.GatewayLayoutDegraded).False():
		return procedure.Wait("waiting for the operator to confirm the gateways' roles")
	}
	result := record.result(store)
	result.Edit = fmt.Sprintf("In your manifests, remove %s and give %s its spec.gateway. The old manifest is in %s.", record.Edge, store.Name, inspect.Secrets.Object(record.keptManifest().Name))
	return procedure.Done("%s is one cluster with %s", store.Name, render.Count(serving, "gateway")).Showing(result).Then(gatewayMemo.Forget(store)...)
}
