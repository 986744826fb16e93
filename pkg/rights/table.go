// Package rights says what each command may ask of the API server. A procedure's entry starts
// from its Needs, which the runner checks, and adds the reads that it can do without.
package rights

import (
	"slices"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/request"
	"github.com/kubectl-garage/kubectl-garage/pkg/restore"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

// Grant is a right and where it applies.
type Grant struct {
	procedure.Right
	// Everywhere puts it in the ClusterRole although the resource has namespaces.
	Everywhere bool
	// Name limits it to one object.
	Name string
}

// Grants are those of one command.
type Grants []Grant

// Table maps each command, as "cycle node", to its grants. One that needs no cluster has none.
func Table() map[string]Grants {
	// Any namespace will do: only a procedure that works everywhere has none.
	const here = "here"
	var (
		target     = request.Target{Namespace: here}
		clusters   = inspect.Clusters.Collection
		workloads  = reads("list", inspect.Workloads()...)
		members    = reads("list", clusters, inspect.Nodes.Collection, inspect.Pods.Collection)
		data       = []*inspect.Collection{inspect.Buckets.Collection, inspect.Keys.Collection}
		room       = reads("list", inspect.Hosts.Collection, inspect.StorageClasses.Collection, inspect.Volumes.Collection)
		secrets    = reads("get", inspect.Secrets.Collection)
		config     = slices.Concat(members, secrets, reads("get", inspect.ConfigMaps.Collection))
		podLogs    = sub("get", kube.Pods, "log")
		send       = needs(request.Snapshot(target))
		sendBlocks = slices.Concat(send, watches(inspect.Buckets.Collection))
		suspend    = needs(&node.Suspend{Namespace: here})
		pause      = needs(&node.Suspend{Namespace: here, Node: true})
		operator   = slices.Concat(reads("list", inspect.OperatorPods.Collection, inspect.OperatorLeases.Collection, upgrade.Admissions.Collection),
			reads("get", upgrade.CRDs.Collection), podLogs.everywhere())
		archive = slices.Concat(workloads, room, Live(), lists(backup.Kinds()...).everywhere(), lists(kube.Namespaces, upgrade.CRDs.Resource, upgrade.Admissions.Resource),
			reads("list", inspect.StatefulSets.Collection, inspect.Services.Collection, inspect.Secrets.Collection, inspect.ConfigMaps.Collection))
	)
	cleanup, _ := request.CleanupUploads(target, "1d") // the age is valid
	withdraw := func(kind, key string) Grants {
		return needs(&request.Withdraw{Target: target, Request: annotate.Find(kind, key)})
	}
	return map[string]Grants{
		"status":     watches(append(inspect.Workloads(), data...)...),
		"nodes":      workloads,
		"layout":     workloads,
		"version":    workloads,
		"conditions": slices.Concat(workloads, reads("list", data...)),
		"what-if":    slices.Concat(workloads, reads("list", inspect.Hosts.Collection), Live()),
		"doctor": slices.Concat(workloads, Live(), reads("list", append(data, inspect.Grants.Collection)...).everywhere(), reads("get", clusters).everywhere(),
			reads("list", inspect.AdminTokens.Collection, inspect.Namespaces.Collection, inspect.Hosts.Collection, inspect.StorageClasses.Collection, inspect.AccessClasses.Collection),
			Grants{{Verb: "get", Resource: inspect.ConfigMaps.Resource, Everywhere: true, Name: inspect.CoreDNS.Name}}),
		"config":          config,
		"diff config":     config,
		"bucket list":     reads("list", data...),
		"key list":        reads("list", data...),
		"key credentials": reads("get", inspect.Keys.Collection, inspect.Secrets.Collection, clusters),
		"logs": slices.Concat(watches(clusters, inspect.Nodes.Collection, inspect.Pods.Collection, inspect.OperatorPods.Collection, inspect.OperatorLeases.Collection),
			watches(data...).everywhere(), podLogs.everywhere()),
		"cli":         slices.Concat(members, sub("create", kube.Pods, "exec"), sub("get", kube.Pods, "exec")),
		"blocks list": slices.Concat(members, Live()),

		"snapshot": send, "repair": send, "connect": send, "layout revert": send, "layout skip-dead-nodes": send,
		"scrub start": send, "scrub pause": send, "scrub resume": send, "scrub cancel": send,
		"blocks retry": sendBlocks, "blocks purge": sendBlocks,
		"bucket cleanup-uploads": needs(cleanup),
		"rollout recover":        needs(&request.RecoverRollout{Target: target}),
		"annotate":               slices.Concat(send, withdraw(api.KindNode, annotate.Drain), withdraw(api.KindBucket, annotate.CleanupMPU)),

		"add node":        slices.Concat(needs(&node.Add{Namespace: here}), room),
		"cycle node":      slices.Concat(needs(&node.Cycle{Namespace: here}), room),
		"replace node":    slices.Concat(needs(&node.Replace{Namespace: here}, &node.Lost{Namespace: here}), room),
		"drain node":      needs(&node.Drain{Namespace: here, Delete: true}, &node.Abandon{Namespace: here}),
		"drain cluster":   needs(&node.DrainSite{Namespace: here}),
		"scale":           slices.Concat(needs(&node.Scale{Namespace: here}), room),
		"suspend cluster": suspend, "resume cluster": suspend, "suspend node": pause, "resume node": pause,

		"backup":  archive,
		"report":  slices.Concat(archive, podLogs.everywhere(), lists(backup.Events)),
		"verify":  slices.Concat(watches(inspect.Pods.Collection), each(backup.Kinds(), "list", "watch"), Live()),
		"restore": slices.Concat(needs(&restore.Restore{}), watches(inspect.Secrets.Collection, inspect.ConfigMaps.Collection).everywhere()),

		"upgrade check":              slices.Concat(operator, reads("list", upgrade.ClusterReads()...).everywhere(), lists(backup.Kinds()...).everywhere()),
		"upgrade crds":               slices.Concat(needs(&upgrade.Apply{}), operator, lists(upgrade.OwnerKinds()...).everywhere()),
		"migrate stored-versions":    slices.Concat(needs(&migrate.StoredVersions{}), operator),
		"migrate rpc-secret":         needs(&migrate.RPCSecret{Namespace: here}),
		"migrate config":             needs(&migrate.Config{Namespace: here}),
		"migrate env":                needs(&migrate.Env{Namespace: here}),
		"migrate statefulset":        needs(&migrate.StatefulSet{Namespace: here}),
		"migrate gateway":            slices.Concat(needs(&migrate.Gateway{Namespace: here}), watches(data...).everywhere()),
		"migrate gateway-metadata":   needs(&migrate.GatewayMetadata{Namespace: here}),
		"migrate layout-policy":      needs(&migrate.LayoutPolicy{Namespace: here}),
		"migrate replication-factor": needs(&migrate.ReplicationFactor{Namespace: here}),
		"migrate storage":            needs(&migrate.Storage{Namespace: here}),

		"convert": nil, "rbac": nil, "options": nil, "completion install": nil,
	}
}

// Live is what it takes to ask Garage: its token, and a port-forward, which a WebSocket opens with get.
func Live() Grants {
	return slices.Concat(reads("get", inspect.Secrets.Collection), sub("create", kube.Pods, "portforward"), sub("get", kube.Pods, "portforward"))
}

func needs(procedures ...procedure.Procedure) (all Grants) {
	for _, p := range procedures {
		n := p.Needs()
		grants := watches(slices.Concat(n.Reads, n.Optional)...)
		for _, right := range n.Required() {
			grants = append(grants, Grant{Right: right})
		}
		if n.Live != nil {
			grants = append(grants, Live()...)
		}
		if n.Namespace == "" {
			grants = grants.everywhere()
		}
		all = append(all, grants...)
	}
	return all
}

func reads(verb string, collections ...*inspect.Collection) (grants Grants) {
	for _, c := range collections {
		grant := Grant{Verb: verb, Resource: c.Resource, Everywhere: c.Everywhere}
		if c == inspect.OperatorLeases.Collection {
			grant.Name = api.OperatorLease // RBAC honours the name in a field selector
		}
		grants = append(grants, grant)
	}
	return grants
}

func watches(collections ...*inspect.Collection) Grants {
	return append(reads("list", collections...), reads("watch", collections...)...)
}

func lists(resources ...kube.Resource) Grants { return each(resources, "list") }

func each(resources []kube.Resource, verbs ...string) (grants Grants) {
	for _, resource := range resources {
		for _, right := range procedure.May(resource, verbs...) {
			grants = append(grants, Grant{Right: right})
		}
	}
	return grants
}

func sub(verb string, resource kube.Resource, subresource string) Grants {
	return Grants{{Verb: verb, Resource: resource, Subresource: subresource}}
}

func (grants Grants) everywhere() Grants {
	grants = slices.Clone(grants)
	for i := range grants {
		grants[i].Everywhere = true
	}
	return grants
}
