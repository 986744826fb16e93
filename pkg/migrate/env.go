package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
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
	c, err := procedure.Select(s, p.Namespace, p.Name)
	if err != nil {
		return procedure.Invalid(err)
	}
	record, err := envMemo.Read(c)
	if err != nil {
		return procedure.Invalid(err)
	}
	overrides := envOverrides(c.Overrides())
	switch {
	case len(overrides) > 0:
		return record.timing(removeEnv(c, overrides, record))
	case record == nil:
		return procedure.Done("nothing to migrate: no spec and no Pod of %s has an unsafe envFrom or overrides a token", c.Name)
	}
	summary := "no spec and no Pod of " + c.Name + " has an unsafe envFrom or overrides a token"
	move := awaitConvergence(c)
	if next := nextMigration(c); next != "" && len(unreadyPods(c)) == 0 {
		move, summary = nil, summary+"; the operator stays blocked until you run "+next
	}
	if move != nil {
		return record.timing(*move)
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
		return procedure.Act(plan, specEdits(c, overrides.InSpecs())...)
	case len(workloads) > 0:
		return procedure.Act(plan, templateEdit(c, workloads[0]))
	}
	return procedure.Wait("waiting for the last Pod to be replaced")
}

func planCopies(c *inspect.Cluster, overrides inspect.Overrides, plan *procedure.Plan, record *overrideRecord) (creates []procedure.Write, found []inspect.Obstacle) {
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
			found = append(found, inspect.Obstaclef(manualRoute, "what envFrom sets cannot be carried over: %v", err))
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

// A workload is a StatefulSet whose template still has overrides, with a Pod made from it.
type workload struct {
	*appsv1.StatefulSet
	pod       *corev1.Pod
	overrides inspect.Overrides
}

func templateOverrides(set *appsv1.StatefulSet) inspect.Overrides {
	return envOverrides(inspect.PodOverrides(&corev1.Pod{Spec: set.Spec.Template.Spec}))
}

func statefulSetOf(c *inspect.Cluster, pod *corev1.Pod) *appsv1.StatefulSet {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		if set := inspect.StatefulSets.Get(c.Snapshot, c.Namespace, owner.Name); set != nil && set.UID == owner.UID {
			return set
		}
	}
	return nil
}

func frozenWorkloads(c *inspect.Cluster, overrides inspect.Overrides) (workloads []workload, found []inspect.Obstacle) {
	for _, m := range c.Members {
		if !slices.ContainsFunc(overrides, func(o inspect.Override) bool { return o.Pod != nil && o.Pod == m.Pod }) {
			continue
		}
		switch set := statefulSetOf(c, m.Pod); {
		case set == nil:
			found = append(found, inspect.Obstaclef(manualRoute, "pod/%s does not belong to a StatefulSet", m.Pod.Name))
		case len(templateOverrides(set)) == 0, slices.ContainsFunc(workloads, func(w workload) bool { return w.StatefulSet == set }):
		case set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
			found = append(found, inspect.Obstaclef(manualRoute, "statefulset/%s does not replace its Pod when its template changes", set.Name))
		case m.Stores() && set.Spec.Replicas != nil && *set.Spec.Replicas > 1:
			found = append(found, inspect.Obstaclef(cmp.Or(c.LegacyEnvRoute(), manualRoute),
				"statefulset/%s runs several storage nodes, and would restart them without waiting for each to rejoin", set.Name))
		default:
			workloads = append(workloads, workload{set, m.Pod, templateOverrides(set)})
		}
	}
	return workloads, slices.Compact(found)
}

// How long a restarted Pod is left alone. It has a new address, which its peers write to disk only once a minute; one
// that restarts sooner has lost it, and the blocked operator does not reconnect them.
const (
	rejoinSaved     = 70 * time.Second
	rejoinUnchecked = 3 * time.Minute
	rejoinPatience  = 5 * time.Minute
)

// awaitRejoin returns nil when no Pod is being replaced and Garage has every node.
func awaitRejoin(c *inspect.Cluster, begun bool) *procedure.Move {
	const unfit = "another node must not restart now"
	wait := func(format string, args ...any) *procedure.Move {
		move := procedure.Wait(format, args...)
		move.Recheck = 3 * time.Second
		return &move
	}
	if found := unreadyPods(c); len(found) > 0 && !begun {
		return new(procedure.Refuse(unfit, found...))
	}
	youngest, name := rejoinPatience, ""
	for _, m := range c.Members {
		if m.Backing() == inspect.External {
			continue
		}
		if trouble := inspect.TroubleOf(m.Pod, c.Snapshot.Now); !inspect.PodReady(m.Pod) && trouble.Fault {
			return new(procedure.Fail(unfit, inspect.Obstaclef(m.Look(), "the Pod of %s %s", m.Name, trouble.Text)))
		}
		if !inspect.PodReady(m.Pod) || outdated(c, m.Pod) {
			return wait("restarting %s", m.Name)
		}
		if age := c.Snapshot.Now.Sub(m.Assess().Since); age < youngest {
			youngest, name = age, m.Name
		}
	}
	connected := c.Live() != nil && c.Health().Full() && len(c.OutIDs())+len(c.Live().Isolated) == 0
	switch {
	case c.Status.StorageRollout != nil:
		return wait("the operator is replacing the Pod of %s", c.Status.StorageRollout.NodeName)
	case connected && youngest >= rejoinSaved, c.Live() == nil && (youngest >= rejoinUnchecked || !begun):
		return nil
	case connected:
		move := wait("giving the other nodes time to save the new address of %s", name)
		move.Recheck, move.Until = 0, c.Snapshot.Now.Add(rejoinSaved-youngest)
		return move
	case name != "":
		return wait("waiting for %s to rejoin", name)
	}
	return new(procedure.Refuse(unfit, inspect.Obstaclef(c.Command("status", "--live"), "not every node of Garage reaches all the others")))
}

// outdated reports whether a Pod still has an override that its template has lost.
func outdated(c *inspect.Cluster, pod *corev1.Pod) bool {
	set := statefulSetOf(c, pod)
	return set != nil && len(templateOverrides(set)) == 0 && len(envOverrides(inspect.PodOverrides(pod))) > 0
}

// specEdits takes the GarageNodes first and the cluster last, as removals does.
func specEdits(c *inspect.Cluster, overrides inspect.Overrides) (writes []procedure.Write) {
	held := map[*api.Node]inspect.Overrides{}
	for _, o := range overrides {
		held[o.Node] = append(held[o.Node], o)
	}
	for _, m := range c.Members {
		if m.Node != nil && held[m.Node] != nil {
			writes = append(writes, replaceEntries(c, inspect.Nodes.Resource, m.Node, "", held[m.Node]))
		}
	}
	if held[nil] != nil {
		writes = append(writes, replaceEntries(c, inspect.Clusters.Resource, c, "", held[nil]))
	}
	return writes
}

// replaceEntries removes overrides, and puts the slices of an envFrom source where it stood, which keeps their precedence.
func replaceEntries(c *inspect.Cluster, resource kube.Resource, object metav1.Object, root string, overrides inspect.Overrides) procedure.Write {
	w := procedure.Remove(resource, object, "remove the overrides")
	for _, o := range slices.Backward(overrides) {
		w = w.Operation("remove", root+o.Path, nil).Hiding(o.Env.Value)
		if o.Class == inspect.OverrideEnvFrom {
			copies, _ := slicesOf(c, o.EnvFrom) // planCopies has reported any error
			for _, copied := range slices.Backward(copies) {
				w = w.Operation("add", root+o.Path, copied.source())
			}
		}
	}
	return w
}

// templateEdit restarts a Pod without its overrides. Where the frozen template would then lack a credential, it gets the
// form that the operator takes for its own: a reference to a Secret that is also a volume.
func templateEdit(c *inspect.Cluster, w workload) procedure.Write {
	const root = "/spec/template"
	write := replaceEntries(c, inspect.StatefulSets.Resource, w.StatefulSet, root, w.overrides)
	write.What = "restart its Pod without the overrides"
	container := slices.IndexFunc(w.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == api.GarageContainer })
	for _, cred := range losing(c, w.pod) {
		if ref, _ := cred.Typed(c, w.pod); !fallsBack(c, w.pod, cred) {
			selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key}
			volume := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: ref.Name}}
			write = write.Operation("add", root+"/spec/volumes/-", corev1.Volume{Name: api.Plugin + "-" + cred.Volume, VolumeSource: volume}).
				Operation("add", fmt.Sprintf("%s/spec/containers/%d/env/-", root, container), corev1.EnvVar{Name: cred.Variable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}})
		}
	}
	return write
}
