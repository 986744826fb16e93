package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const configMemo procedure.Memo[overrideRecord] = "migrate-config"

// Config retires a GARAGE_CONFIG_FILE override in favour of the file that the operator renders.
type Config struct {
	Namespace, Name string
	Legacy          nodeconfig.Legacy
	Drop            nodeconfig.Dropped
}

// Needs implements procedure.Procedure.
func (p *Config) Needs() procedure.Needs {
	return procedure.Needs{
		Namespace: p.Namespace,
		Reads:     inspect.Workloads(),
		Follow: func(s *inspect.Snapshot) []inspect.Query {
			if c, err := s.Select(p.Namespace, p.Name); err == nil && len(c.Overrides()) > 0 {
				return nodeconfig.Queries(c)
			}
			return nil
		},
		Rights: slices.Concat(procedure.May(inspect.Secrets.Resource, "get"), procedure.May(inspect.ConfigMaps.Resource, "get"),
			procedure.May(inspect.Clusters.Resource, "patch"), procedure.May(inspect.Nodes.Resource, "patch")),
	}
}

// Next implements procedure.Procedure.
func (p *Config) Next(s *inspect.Snapshot) procedure.Move {
	return resume(s, p.Namespace, p.Name, configMemo, p.next)
}

func (p *Config) next(c *inspect.Cluster, record *overrideRecord) procedure.Move {
	overrides := c.Overrides().Of(inspect.OverrideConfig)
	_, annotated := c.Annotations[annotate.AcknowledgeLegacyConfigMigration]
	switch {
	case len(overrides) == 0 && record == nil && !annotated:
		return procedure.Done("nothing to migrate: no spec and no Pod of %s overrides %s", c.Name, inspect.EnvConfigFile)
	case configBlocks(c):
		return p.acknowledge(c, overrides, record)
	}
	return finishConfig(c, overrides, record)
}

func acknowledged(c *inspect.Cluster) bool {
	return c.Annotations[annotate.AcknowledgeLegacyConfigMigration] == api.True
}

// acknowledge takes the cluster up to the acknowledgement. The operator checks nothing behind it, so each step
// repeats the comparison.
func (p *Config) acknowledge(c *inspect.Cluster, overrides inspect.Overrides, record *overrideRecord) procedure.Move {
	refusal := "the configuration of " + c.Name + " cannot be migrated"
	found := slices.Concat(editObstacles(c), unreadyPods(c), envFirst(c))
	if len(found) > 0 {
		return procedure.Refuse(refusal, found...)
	}
	members, err := nodeconfig.Members(c, "")
	if err = cmp.Or(err, forbidden(c)); err != nil {
		return procedure.Invalid(err)
	}
	plan := &procedure.Plan{}
	var patch procedure.Fields
	if members = nodeconfig.Overriding(members); len(members) > 0 {
		report, err := nodeconfig.Compare(members, p.Legacy, p.Drop)
		if errors.Is(err, nodeconfig.ErrNeedsFile) {
			return procedure.Refuse(refusal, inspect.Obstaclef(c.Command("migrate", "config", "--legacy", "FILE"), "%v", err))
		} else if err != nil {
			return procedure.Invalid(err)
		}
		if patch, found = p.judge(c, report, plan); len(found) > 0 {
			return procedure.Refuse(refusal, found...)
		}
	}

	if entries := overrides.InSpecs(); len(entries) > 0 {
		plan.OneWay("Remove %s from %s", inspect.EnvConfigFile, render.Names(entries.Holders(c)))
	}
	if len(overrides.InPods()) > 0 {
		plan.OneWay("Acknowledge that the files are equivalent, on which the operator replaces %s, one at a time", render.Count(len(c.Pods), "Pod"))
	}
	plan.Step("Wait until the cluster has converged, compare the node IDs and remove the acknowledgement")
	if len(members) < len(c.Pods) && patch != nil {
		plan.Note("The fields that are set also apply to the nodes that did not use the legacy file.")
	}
	next := record.orNew(c)
	next.note("remove every " + inspect.EnvConfigFile + " entry")
	for _, field := range assignments("", patch) {
		next.note("set " + field)
	}
	noteValueFrom(c, plan).GitEdit(c, next.gitEdit())

	switch {
	case patch != nil:
		return procedure.Act(plan, configMemo.In(patchCluster(c, "carry the legacy settings over", patch), next))
	case record == nil:
		return procedure.Act(plan, configMemo.Save(c, "note the node IDs", next))
	case len(overrides.InSpecs()) > 0:
		return procedure.Act(plan, removals(c, overrides, "remove "+inspect.EnvConfigFile)...)
	case asksForAcknowledgement(c):
		return procedure.Act(plan, procedure.Annotate(inspect.Clusters.Resource, c, "acknowledge the migration", annotate.AcknowledgeLegacyConfigMigration, api.True))
	}
	move := procedure.Wait("waiting for the operator to ask for the acknowledgement").With(plan)
	move.CarriesOn = "The operator stays blocked, and Garage keeps serving, until this is run again."
	return move
}

// asksForAcknowledgement looks at the nodes too: if only they had the override, the cluster's own gate is skipped.
func asksForAcknowledgement(c *inspect.Cluster) bool {
	return api.Mentions(c.Current(api.Ready).Message, api.MsgConfigInPods) ||
		slices.ContainsFunc(c.Members, func(m *inspect.Member) bool { return api.Mentions(m.Condition(api.Ready).Message, api.MsgConfigInPods) })
}

// judge returns the patch that closes the differences, or what stands in the way.
func (p *Config) judge(c *inspect.Cluster, report *nodeconfig.Report, plan *procedure.Plan) (procedure.Fields, inspect.Obstacles) {
	var found inspect.Obstacles
	var notes []string
	for _, comparison := range report.Comparisons {
		for i, d := range slices.Concat(comparison.Differences, comparison.NotComparable) {
			problem := d.Key + " is " + d.Legacy + " in the legacy file and " + d.Rendered + " in the rendered one"
			if i >= len(comparison.Differences) {
				problem = d.Key + " cannot be compared"
			}
			if len(report.Comparisons) > 1 {
				problem += " of " + render.Names(comparison.Nodes)
			}
			switch {
			case d.Risk == diff.Identity:
				found.Add(identityRemedy(c, d, i < len(comparison.Differences)),
					"%s, which endangers the nodes' identity or data%s", problem, strings.TrimSuffix(": "+d.Note, ": "))
			case p.Drop.Has(d.Key):
				notes = append(notes, problem+"; the rendered value takes over.")
			case !d.Patched:
				found.Add("carry it over by hand, or give it up with "+render.Command("--drop", d.Key), "%s: %s", problem, d.Note)
			}
		}
	}
	patch, err := report.Patch()
	if err != nil && len(found) == 0 {
		found.Add(c.Command("diff", "config"), "%v; set the fields on each GarageNode, or give the keys up with --drop", err)
	}
	if patch != nil {
		plan.Step("Carry the legacy settings over: %s", strings.Join(assignments("", patch), ", "))
	}
	plan.Notes = append(plan.Notes, notes...)
	plan.Note("%s was compared with an approximation of the rendered file, since the operator renders none while it is blocked.", report.Comparisons[0].Legacy)
	return patch, found
}

func identityRemedy(c *inspect.Cluster, d diff.Difference, differs bool) string {
	switch {
	case !differs:
		return "give the file as the Pods read it, with this value written out, with --legacy FILE"
	case d.Key == diff.RPCSecret:
		ref, _ := nodeconfig.Credentials[0].Typed(c, nodeconfig.Pods(c)[0])
		return "keep a copy of secret/" + cmp.Or(ref, new(c.GeneratedRPCSecret())).String() + ", put the legacy value there, and run this again; no Pod restarts"
	case d.Patched:
		return "if the legacy value is what the nodes run on, set " + d.Field + " to " + strings.TrimSuffix(d.Legacy, " (default)") + " and run this again"
	}
	return "move the nodes to the rendered value first, under the previous operator"
}

// finishConfig follows the rollout. The acknowledgement must outlast it, and the operator never removes it.
func finishConfig(c *inspect.Cluster, inPods inspect.Overrides, record *overrideRecord) procedure.Move {
	rpc := c.Overrides().Of(inspect.OverrideRPC)
	if len(rpc.InSpecs()) > 0 || len(rpc) > 0 && c.Spec.Network.RPCSecretRef == nil {
		return procedure.Done("the configuration is acknowledged, but no Pod is replaced until you run %s; afterwards run this again to remove the acknowledgement", nextMigration(c))
	}
	plan := (&procedure.Plan{}).Step("Wait until the cluster has converged, compare the node IDs and remove the acknowledgement")
	if move := awaitReplacement(c, inPods); move != nil {
		move.CarriesOn = "The operator carries on replacing Pods, and the acknowledgement stays until this is run again."
		return move.With(plan)
	}
	tidy := configMemo.In(procedure.Annotate(inspect.Clusters.Resource, c, "remove the acknowledgement", annotate.AcknowledgeLegacyConfigMigration, nil), nil)
	return record.conclude(c, c.Name+" runs on the configuration that the operator renders").Then(tidy)
}

// assignments words a merge patch as "spec.a.b to 1".
func assignments(prefix string, patch procedure.Fields) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		if inner, ok := patch[name].(procedure.Fields); ok && len(inner) > 0 {
			all = append(all, assignments(prefix+name+".", inner)...)
		} else {
			value, _ := json.Marshal(patch[name]) // it came from JSON's own types
			all = append(all, fmt.Sprintf("%s%s to %s", prefix, name, value))
		}
	}
	return all
}
