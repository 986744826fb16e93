package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const rpcMemo procedure.Memo[rpcRecord] = "migrate-rpc-secret"

// An objection that is left from before the staging goes at the next retry, which takes 30 s unless the operator is busy.
const objectionPatience = 5 * time.Minute

// rpcRecord is what the end is compared with, once no override is left to tell.
type rpcRecord struct {
	baseline
	Fingerprint string `json:"fingerprint"`
}

// RPCSecret moves a GARAGE_RPC_SECRET override into spec.network.rpcSecretRef.
type RPCSecret struct {
	Namespace, Name string

	// documented is admission's answer to the documented staging.
	documented trial
	// seen stands in for the memo when the migration was staged by hand.
	seen *rpcRecord
	// objected is when the operator was first seen to object to the staged secret.
	objected time.Time
}

// Needs implements procedure.Procedure.
func (p *RPCSecret) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow:    p.secrets,
		Live: func(s *inspect.Snapshot) *inspect.Cluster {
			// Only Garage knows the identities of an edge gateway.
			if c, err := s.Select(p.Namespace, p.Name); err == nil && c.Shape() == api.ShapeEdge {
				return c
			}
			return nil
		},
		Rights: slices.Concat(procedure.May(inspect.Secrets.Resource, "get", "create", "patch"),
			procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Nodes.Resource, "patch")),
	}
}

// secrets names the Secrets that matter, so that the right to list them all is not needed.
func (p *RPCSecret) secrets(s *inspect.Snapshot) (queries []inspect.Query) {
	c, err := s.Select(p.Namespace, p.Name)
	if err != nil {
		return nil
	}
	refs := []*api.SecretKey{new(c.RPCSnapshot()), new(documentedRef(c))}
	if target := cmp.Or(c.Spec.Network.RPCSecretRef, presentRef(c)); target != nil {
		refs = append(refs, target, &api.SecretKey{Name: keptName(*target)})
	}
	for _, rpc := range rpcCopies(c) {
		refs = append(refs, rpc.ref)
	}
	for _, ref := range refs {
		if ref != nil {
			queries = append(queries, inspect.Secrets.Named(c.Namespace, ref.Name))
		}
	}
	return queries
}

// Next implements procedure.Procedure.
func (p *RPCSecret) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.Name, rpcMemo, p.next)
}

func (p *RPCSecret) next(c *inspect.Cluster, record *rpcRecord) procedure.Move {
	record = cmp.Or(record, p.seen)
	overrides := c.Overrides().Of(inspect.OverrideRPC)
	requested := c.Annotations[annotate.MigrateLegacyRPCSecret] == api.True
	switch {
	case len(overrides) == 0 && record == nil && !requested:
		return procedure.Done("nothing to migrate: no spec and no Pod of %s overrides %s", c.Name, inspect.EnvRPCSecret)
	case len(overrides) == 0 && requested && c.Spec.Network.RPCSecretRef == nil:
		return procedure.Refuse("there is nothing to migrate", inspect.Obstaclef(render.Kubectl(c.Namespace, "annotate", c.Object(), annotate.MigrateLegacyRPCSecret+"-"),
			"the migration is requested with no override and no reference, which keeps the cluster Failed"))
	case len(overrides.InSpecs()) == 0 && (c.RPCPinned() || len(overrides) == 0):
		return p.rollOut(c, overrides, record)
	}
	return p.prove(c, overrides, record)
}

// prove takes the cluster up to the removal of the entries. Each step repeats the comparison.
func (p *RPCSecret) prove(c *inspect.Cluster, overrides inspect.Overrides, record *rpcRecord) procedure.Move {
	for _, q := range p.secrets(c.Snapshot) {
		if _, err := inspect.Secrets.Fetch(c.Snapshot, q.Namespace, q.Name); err != nil {
			return procedure.Invalid(err)
		}
	}
	active, found := activeRPCSecret(c)
	if found = append(found, rpcObstacles(c, active, len(found) == 0)...); len(found) > 0 {
		return procedure.Refuse("the RPC secret of "+c.Name+" cannot be migrated", found...)
	}
	if record == nil || record.Fingerprint != active.Fingerprint() {
		record = &rpcRecord{newBaseline(c), active.Fingerprint()}
	}
	p.seen = record
	if move := p.stage(c, active, record); move != nil {
		return *move
	}
	ref, says := *c.Spec.Network.RPCSecretRef, inspect.OperatorSays(c.Current(api.Ready))
	plan := afterStaging(c, &procedure.Plan{}, ref)
	if saved, _ := rpcMemo.Read(c); saved == nil {
		return procedure.Act(plan, rpcMemo.Save(c, "note the node IDs", record))
	}
	proved := api.Mentions(says, api.MsgRPCProof) && api.Mentions(says, active.Fingerprint()) && api.Mentions(says, c.Namespace+"/"+ref.String())
	var move procedure.Move
	switch {
	case len(overrides.InSpecs()) == 0:
		move = procedure.Wait("waiting for the operator to pin the secret")
	case proved:
		return procedure.Act(plan, removals(c, overrides, "remove "+inspect.EnvRPCSecret)...)
	default:
		// We have just made the same comparison, so an objection is most likely left from before staging.
		move = procedure.Wait("waiting for the operator's proof").With(plan)
		move.CarriesOn = "The operator stays blocked, and Garage keeps serving, until this is run again."
	}
	if !api.Mentions(says, api.MsgMigrationBlocked) || api.Mentions(says, api.MsgRPCUnstaged) {
		return move
	}
	if p.objected = cmp.Or(p.objected, c.Snapshot.Now); c.Snapshot.Now.Sub(p.objected) > objectionPatience {
		return procedure.Fail("the operator does not accept the staged secret", inspect.Obstacle{Message: says, Remedy: c.Report()})
	}
	return move
}

func rpcObstacles(c *inspect.Cluster, active api.RPCSecret, known bool) inspect.Obstacles {
	found := append(editObstacles(c), envFirst(c)...)
	if config := c.Overrides().Of(inspect.OverrideConfig); configBlocks(c) {
		found.Add(c.Command("migrate", "config"), "%s also override %s, which blocks the operator first", render.Names(config.Holders(c)), inspect.EnvConfigFile)
	}
	if snapshot := c.RPCSnapshot(); known && inspect.Secrets.Get(c.Snapshot, c.Namespace, snapshot.Name) != nil {
		if value, err := readRPCSecret(c, snapshot); err != nil || value != active {
			found.Add(c.Report(), "the operator's snapshot secret/%s holds another value than the Pods use; do not delete it", snapshot.Name)
		}
	}
	return found
}

// afterStaging adds the steps that follow the staging to a plan.
func afterStaging(c *inspect.Cluster, plan *procedure.Plan, ref api.SecretKey) *procedure.Plan {
	if entries := c.Overrides().Of(inspect.OverrideRPC).InSpecs(); len(entries) > 0 {
		plan.OneWay("Once the operator has proved that the values agree, remove %s from %s", inspect.EnvRPCSecret, render.Names(entries.Holders(c)))
	}
	plan.Step("Follow the operator as it replaces %s, one at a time, and compare the node IDs", render.Count(len(c.Pods), "Pod"))
	for _, edge := range c.Attached {
		if edge.Shape() == api.ShapeEdge && presentRef(edge) == nil && edge.Spec.Network.RPCSecretRef == nil && edge.Annotations[api.AnnotationRPCFingerprint] != "" {
			plan.Note("The edge gateway %s has pinned the secret that it inherits from %s, and may fail with \"RPC identity source changed\".", edge.Name, c.Name)
		}
	}
	return noteValueFrom(c, plan).GitEdit(c, rpcGitEdit(ref))
}

func rpcGitEdit(ref api.SecretKey) string {
	return fmt.Sprintf("remove every %s entry and set spec.network.rpcSecretRef to {name: %s, key: %s}; admission refuses the old manifest", inspect.EnvRPCSecret, ref.Name, ref.Key)
}

// rollOut follows the replacement of the Pods, and applies the test of success.
func (p *RPCSecret) rollOut(c *inspect.Cluster, inPods inspect.Overrides, record *rpcRecord) procedure.Move {
	if c.Annotations[annotate.MigrateLegacyRPCSecret] == api.True {
		return procedure.Wait("waiting for the operator to pin the secret")
	}
	fingerprint := c.Annotations[api.AnnotationRPCFingerprint]
	if record == nil {
		record = &rpcRecord{newBaseline(c), fingerprint}
	}
	if p.seen = record; c.Spec.Network.RPCSecretRef == nil || fingerprint != record.Fingerprint {
		return procedure.Fail("the operator has pinned another RPC secret than the Pods used", inspect.Obstaclef(c.Report(),
			"the cluster records fingerprint %s, and the Pods used %s", cmp.Or(api.ShortID(fingerprint), "none"), api.ShortID(record.Fingerprint)))
	}
	if move := awaitReplacement(c, inPods); move != nil {
		return *move
	}
	ref := *c.Spec.Network.RPCSecretRef
	result := &RPCMigrated{Fingerprint: fingerprint, Secret: ref, Nodes: record.compare(c), GitEdit: rpcGitEdit(ref),
		Lingers: api.Mentions(c.Annotations[api.AnnotationLastApplied], inspect.EnvRPCSecret)}
	if kept := inspect.Secrets.Get(c.Snapshot, c.Namespace, keptName(ref)); kept != nil {
		result.Replaced = kept.Name
	}
	if c.Shape() == api.ShapeEdge && c.Live() == nil && len(result.Nodes.changes(c)) > 0 {
		return paced(procedure.Wait("waiting for Garage to confirm the node IDs: %v", c.LiveError()))
	}
	return result.Nodes.conclude(c, "%s takes its RPC secret (fingerprint %s) from secret/%s", c.Name, api.ShortID(fingerprint), ref.Name).Showing(result).Then(rpcMemo.Forget(c)...)
}

// RPCMigrated is the result of the migration.
type RPCMigrated struct {
	Fingerprint string        `json:"fingerprint"`
	Secret      api.SecretKey `json:"secret"`
	// Replaced names the Secret that keeps the value which Secret held before.
	Replaced string     `json:"replacedValueIn,omitempty"`
	Nodes    Identities `json:"nodes"`
	GitEdit  string     `json:"gitEdit"`
	// Lingers is set while kubectl's record of the last apply still has the entry.
	Lingers bool `json:"inLastApplied"`
}

// Text implements render.Result.
func (r *RPCMigrated) Text(p *render.Printer) {
	r.Nodes.Text(p)
	p.Blank()
	p.Item(render.Warn("!"), "In Git, "+r.GitEdit+".")
	if r.Lingers {
		p.Item(render.Faint("i"), "The old entry stays in the last-applied-configuration annotation until you apply the edited manifest.")
	}
	if r.Replaced != "" {
		p.Item(render.Faint("i"), "The value that secret/"+r.Secret.Name+" held before is kept in secret/"+r.Replaced+".")
	}
}
