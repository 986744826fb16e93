package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// The variables that the operator reserves since v0.7.0. The last three also with _FILE.
const (
	EnvConfigFile   = "GARAGE_CONFIG_FILE"
	EnvRPCSecret    = "GARAGE_RPC_SECRET"
	EnvAdminToken   = "GARAGE_ADMIN_TOKEN"
	EnvMetricsToken = "GARAGE_METRICS_TOKEN"
	// RenderedConfigPath is where the operator mounts the configuration it renders.
	RenderedConfigPath = "/etc/garage/garage.toml"
)

// OverrideClass sorts overrides by the migration that removes them.
type OverrideClass string

// The classes, in the order in which the operator complains about them.
const (
	OverrideEnvFrom    OverrideClass = "envFrom"
	OverrideCredential OverrideClass = "credential"
	OverrideConfig     OverrideClass = "config"
	OverrideRPC        OverrideClass = "rpc"
)

// Override is one entry that sets, or could set, a reserved variable.
type Override struct {
	Class OverrideClass
	// Exactly one of these holds the entry; with neither, the cluster's own spec does.
	Node *api.Node
	Pod  *corev1.Pod
	// Path is the JSON pointer of the entry in its holder.
	Path string
	// Env is set for every class but OverrideEnvFrom. Its Value may be a secret.
	Env     corev1.EnvVar
	EnvFrom corev1.EnvFromSource
}

// Overrides is a list of them.
type Overrides []Override

// Holder names the object that has the entry.
func (o Override) Holder(c *Cluster) string {
	switch {
	case o.Pod != nil:
		return Pods.Object(o.Pod.Name)
	case o.Node != nil:
		return Nodes.Object(o.Node.Name)
	}
	return c.Object()
}

// SecretRef is the Secret entry that the variable reads, or nil.
func (o Override) SecretRef() *api.SecretKey { return secretRef(o.Env) }

func secretRef(env corev1.EnvVar) *api.SecretKey {
	if env.ValueFrom == nil || env.ValueFrom.SecretKeyRef == nil {
		return nil
	}
	return &api.SecretKey{Name: env.ValueFrom.SecretKeyRef.Name, Key: env.ValueFrom.SecretKeyRef.Key}
}

// Of keeps the overrides of one class.
func (all Overrides) Of(class OverrideClass) Overrides {
	return slices.DeleteFunc(slices.Clone(all), func(o Override) bool { return o.Class != class })
}

// InSpecs keeps those in the cluster and its GarageNodes.
func (all Overrides) InSpecs() Overrides {
	return slices.DeleteFunc(slices.Clone(all), func(o Override) bool { return o.Pod != nil })
}

// InPods keeps those that running Pods started with.
func (all Overrides) InPods() Overrides {
	return slices.DeleteFunc(slices.Clone(all), func(o Override) bool { return o.Pod == nil })
}

// Holders names each object that has any of the entries, once.
func (all Overrides) Holders(c *Cluster) []string {
	var holders []string
	for _, o := range all {
		holders = append(holders, o.Holder(c))
	}
	return slices.Compact(holders)
}

// Overrides finds every copy: in the cluster, in its GarageNodes and in its Pods, in that order.
func (c *Cluster) Overrides() Overrides {
	var all Overrides
	if storage := c.Spec.Storage; storage != nil {
		all = append(all, overridesIn(Override{Path: "/spec/storage"}, storage.Environment)...)
		for i, pool := range storage.NodeLocalPools {
			all = append(all, overridesIn(Override{Path: fmt.Sprintf("/spec/storage/nodeLocalPools/%d/podTemplate", i)}, pool.PodTemplate)...)
		}
	}
	if gateway := c.Spec.Gateway; gateway != nil {
		all = append(all, overridesIn(Override{Path: "/spec/gateway"}, gateway.Environment)...)
	}
	for _, m := range c.Members {
		if backing := m.Backing(); backing == Auto || backing == Manual {
			all = append(all, overridesIn(Override{Node: m.Node, Path: "/spec"}, m.Node.Spec.Environment)...)
		}
	}
	for _, pod := range c.Pods {
		all = append(all, PodOverrides(pod)...)
	}
	return all
}

// PodOverrides finds those of one Pod, or of a Pod template.
func PodOverrides(pod *corev1.Pod) Overrides {
	for i, container := range pod.Spec.Containers {
		if container.Name == api.GarageContainer && !PodEnded(pod) {
			return overridesIn(Override{Pod: pod, Path: fmt.Sprintf("/spec/containers/%d", i)}, api.Environment{Env: container.Env, EnvFrom: container.EnvFrom})
		}
	}
	return nil
}

func overridesIn(holder Override, environment api.Environment) Overrides {
	var found Overrides
	for i, env := range environment.Env {
		if class := reservedClass(env.Name); class != "" && (holder.Pod == nil || !operatorsOwn(holder.Pod, env)) {
			o := holder
			o.Class, o.Env, o.Path = class, env, fmt.Sprintf("%s/env/%d", holder.Path, i)
			found = append(found, o)
		}
	}
	for i, source := range environment.EnvFrom {
		// The operator never looks inside the source, only at whether its prefix leaves room.
		if slices.ContainsFunc(ReservedNames(), func(name string) bool { return strings.HasPrefix(name, source.Prefix) }) {
			o := holder
			o.Class, o.EnvFrom, o.Path = OverrideEnvFrom, source, fmt.Sprintf("%s/envFrom/%d", holder.Path, i)
			found = append(found, o)
		}
	}
	return found
}

// ReservedNames lists every reserved variable.
func ReservedNames() []string {
	return []string{EnvConfigFile, EnvRPCSecret, EnvAdminToken, EnvMetricsToken,
		EnvRPCSecret + "_FILE", EnvAdminToken + "_FILE", EnvMetricsToken + "_FILE"}
}

func reservedClass(name string) OverrideClass {
	switch {
	case name == EnvRPCSecret:
		return OverrideRPC
	case name == EnvConfigFile:
		return OverrideConfig
	case slices.Contains(ReservedNames(), name):
		return OverrideCredential
	}
	return ""
}

// operatorsOwn recognises the reserved variables that the operator itself puts on every Pod.
func operatorsOwn(pod *corev1.Pod, env corev1.EnvVar) bool {
	ref := secretRef(env)
	if ref == nil {
		return env.Name == EnvConfigFile && env.Value == RenderedConfigPath
	}
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil && v.Secret.SecretName == ref.Name && (len(v.Secret.Items) == 0 ||
			slices.ContainsFunc(v.Secret.Items, func(item corev1.KeyToPath) bool { return item.Key == cmp.Or(ref.Key, env.Name) }))
	})
}

// Gated reports whether the operator says that reserved variables stop it.
func (c *Cluster) Gated() bool {
	for _, m := range c.Members {
		if ready := m.Condition(api.Ready); ready.False() && api.Mentions(ready.Message, api.MsgReservedEnv, api.MsgMigrationBlocked) {
			return true
		}
	}
	return api.Mentions(c.Status.Conditions.Get(api.Ready).Message, api.MsgMigrationBlocked, api.MsgMigrationWaiting)
}

// IndirectVariable names an entry of spec.storage.env that has a valueFrom and is not reserved, or is
// empty. With one, operator v0.7.5 never reports Auto storage Ready.
func (c *Cluster) IndirectVariable() string {
	if c.AutoStorage() {
		for _, env := range c.Spec.Storage.Env {
			if env.ValueFrom != nil && reservedClass(env.Name) == "" {
				return env.Name
			}
		}
	}
	return ""
}
