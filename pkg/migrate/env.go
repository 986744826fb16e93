package migrate

import (
	"fmt"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const envMemo procedure.Memo[overrideRecord] = "migrate-env"

// Env removes unsafe envFrom sources and the overrides of the Admin and metrics tokens and of every _FILE variable.
// The operator stays blocked while a Pod has one and will not replace that Pod, so this edits the StatefulSets itself.
type Env struct{ Namespace, Name string }

// Needs implements procedure.Procedure.
func (p *Env) Needs() procedure.Needs {
	blocked := func(s *inspect.Snapshot) *inspect.Cluster {
		if c, err := s.Select(p.Namespace, p.Name); err == nil && len(envOverrides(c.Overrides())) > 0 {
			return c
		}
		return nil
	}
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     append(inspect.Workloads(), inspect.StatefulSets.Collection),
		Follow: func(s *inspect.Snapshot) (queries []inspect.Query) {
			c := blocked(s)
			if c == nil {
				return nil
			}
			for _, o := range c.Overrides().Of(inspect.OverrideEnvFrom) {
				copies, _ := slicesOf(c, o.EnvFrom) // their names follow from the source, once that is read
				for _, copied := range copies {
					queries = append(queries, copied.Query(c))
				}
			}
			return append(queries, nodeconfig.Queries(c)...)
		},
		Live: blocked, EveryPod: true,
		Rights: slices.Concat(procedure.May(inspect.Secrets.Resource, "get", "create"), procedure.May(inspect.ConfigMaps.Resource, "get", "create"),
			procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Nodes.Resource, "patch"), procedure.May(inspect.StatefulSets.Resource, "patch")),
	}
}

// Next implements procedure.Procedure.
func (p *Env) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.Name, envMemo, p.next)
}

func (p *Env) next(c *inspect.Cluster, record *overrideRecord) procedure.Move {
	overrides := envOverrides(c.Overrides())
	switch {
	case len(overrides) > 0:
		return removeEnv(c, overrides, record)
	case record == nil:
		return procedure.Done("nothing to migrate: no spec and no Pod of %s has an unsafe envFrom or overrides a token", c.Name)
	}
	summary := "no spec and no Pod of " + c.Name + " has an unsafe envFrom or overrides a token"
	move := awaitConvergence(c)
	if next := nextMigration(c); next != "" && len(unreadyPods(c)) == 0 {
		move, summary = nil, summary+"; the operator stays blocked until you run "+next
	}
	if move != nil {
		return *move
	}
	return record.conclude(c, summary).Then(envMemo.Forget(c)...)
}

func removeEnv(c *inspect.Cluster, overrides inspect.Overrides, record *overrideRecord) procedure.Move {
	if err := forbidden(c); err != nil {
		return procedure.Invalid(err)
	}
	plan, next := &procedure.Plan{}, record.orNew(c)
	workloads, found := frozenWorkloads(c, overrides)
	// Once it has begun, the operator is out of the picture or, where only some nodes are blocked, already at work.
	if len(overrides.InSpecs()) > 0 || record == nil {
		found = append(found, editObstacles(c)...)
	}
	creates, problems := planCopies(c, overrides, plan, next)
	if found = slices.Concat(found, proveCredentials(c), problems); len(found) > 0 {
		return procedure.Refuse("the environment of "+c.Name+" cannot be migrated", found...)
	}
	planRemoval(c, overrides, workloads, plan, next)
	if move := awaitRejoin(c, record != nil); move != nil {
		move.CarriesOn = "Garage keeps serving, and the operator stays blocked, until this is run again."
		return move.With(plan)
	}
	if c.Live() == nil && len(workloads) > 0 {
		plan.Unchecked = []string{fmt.Sprintf("whether every node is connected before one restarts: %v", c.LiveError())}
	}
	switch {
	case record == nil:
		return procedure.Act(plan, append(creates, envMemo.Save(c, "note the node IDs", next))...)
	case len(creates) > 0:
		return procedure.Act(plan, creates...)
	case len(overrides.InSpecs()) > 0:
		return procedure.Act(plan, removals(c, overrides, "remove the overrides")...)
	case len(workloads) > 0:
		return procedure.Act(plan, templateEdit(c, workloads[0]))
	}
	return procedure.Wait("waiting for the last Pod to be replaced")
}

func planCopies(c *inspect.Cluster, overrides inspect.Overrides, plan *procedure.Plan, record *overrideRecord) (creates []procedure.Write, found inspect.Obstacles) {
	seen := map[string]bool{}
	for _, o := range overrides.Of(inspect.OverrideEnvFrom) {
		store, _ := nodeconfig.StoreOf(o.EnvFrom)
		if seen[o.EnvFrom.Prefix+"/"+store.String()] {
			continue
		}
		seen[o.EnvFrom.Prefix+"/"+store.String()] = true
		record.note("remove the envFrom entry for " + store.String())
		copies, err := slicesOf(c, o.EnvFrom)
		for i := 0; i < len(copies) && err == nil; i++ {
			var writes []procedure.Write
			if writes, err = copies[i].create(c); len(writes) > 0 {
				plan.Step("Copy %s from %s to %s, for an envFrom with the safe prefix %s", render.Names(copies[i].variables()), store, copies[i].Store, copies[i].prefix)
			}
			creates = append(creates, writes...)
			record.note(fmt.Sprintf("add %s, and an envFrom entry for it with the prefix %s", copies[i].Store, copies[i].prefix))
		}
		if err != nil {
			found.Add(manualRoute, "what envFrom sets cannot be carried over: %v", err)
		} else if len(copies) > 0 {
			plan.Note("Later changes to %s will not reach Garage; change the copy instead.", store)
		}
	}
	return creates, found
}

func planRemoval(c *inspect.Cluster, overrides inspect.Overrides, workloads []workload, plan *procedure.Plan, record *overrideRecord) {
	var what []string
	for _, o := range overrides {
		name := "the unsafe envFrom"
		if o.Class == inspect.OverrideCredential {
			name = o.Env.Name
			record.note("remove every " + name + " entry")
		}
		if !slices.Contains(what, name) {
			what = append(what, name)
		}
	}
	if entries := overrides.InSpecs(); len(entries) > 0 {
		plan.OneWay("Remove %s from %s; no credential changes", render.Names(what), render.Names(entries.Holders(c)))
	}
	if len(workloads) > 0 {
		plan.Step("Remove it from the Pod template of %s, one at a time; each Pod restarts and must rejoin before the next", render.Count(len(workloads), "StatefulSet"))
	}
	if nextMigration(c) == "" {
		plan.Step("Follow the operator as it replaces every Pod once more, and compare the node IDs")
	}
	noteOutage(c, plan)
	noteValueFrom(c, plan).GitEdit(c, record.gitEdit())
}

func noteOutage(c *inspect.Cluster, plan *procedure.Plan) {
	layout, complete := c.Layout()
	for _, m := range c.Members {
		if complete && m.Stores() && !layout.Survives(m.RoleID()).Safe() {
			plan.Note("With replication factor %d, some requests fail while a storage node restarts.", layout.Factor)
			if len(layout.Storage()) == 1 {
				plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "restarts the only storage node"}
			}
			return
		}
	}
}
