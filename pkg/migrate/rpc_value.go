package migrate

import (
	"errors"
	"maps"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
)

// rpcCopy is one place that decides, or would decide, a Garage process's RPC secret.
type rpcCopy struct {
	holder  string
	literal string
	ref     *api.SecretKey
	// opaque is set for a valueFrom that is no Secret, and for a Pod with no source at all.
	opaque bool
}

// rpcCopies lists the overrides in specs and what each running Pod uses, whether override or not.
func rpcCopies(c *inspect.Cluster) []rpcCopy {
	var copies []rpcCopy
	of := func(o inspect.Override) rpcCopy {
		return rpcCopy{holder: o.Holder(c), literal: o.Env.Value, ref: o.SecretRef(), opaque: o.Env.ValueFrom != nil && o.SecretRef() == nil}
	}
	for _, o := range c.Overrides().Of(inspect.OverrideRPC).InSpecs() {
		copies = append(copies, of(o))
	}
	for _, pod := range nodeconfig.Pods(c) {
		mounted := inspect.MountedSecret(pod, api.RPCSecretKey)
		used := rpcCopy{holder: inspect.Pods.Object(pod.Name), ref: mounted, opaque: mounted == nil}
		for _, env := range inspect.GarageContainer(pod).Env {
			if env.Name == inspect.EnvRPCSecret { // the last one counts
				used = of(inspect.Override{Pod: pod, Env: env})
			}
		}
		copies = append(copies, used)
	}
	return copies
}

func readRPCSecret(c *inspect.Cluster, ref api.SecretKey) (api.RPCSecret, error) {
	text, err := c.Snapshot.SecretValue(c.Namespace, ref)
	if err != nil {
		return api.RPCSecret{}, err
	}
	return api.ParseRPCSecret(text)
}

func (r rpcCopy) value(c *inspect.Cluster) (api.RPCSecret, error) {
	switch {
	case r.opaque:
		return api.RPCSecret{}, errors.New("it is neither a literal nor a Secret")
	case r.ref != nil:
		return readRPCSecret(c, *r.ref)
	}
	return api.ParseRPCSecret(r.literal)
}

// activeRPCSecret proves that every copy holds one value, and that a process runs on it.
func activeRPCSecret(c *inspect.Cluster) (active api.RPCSecret, found inspect.Obstacles) {
	holders := map[string][]string{}
	for _, rpc := range rpcCopies(c) {
		value, err := rpc.value(c)
		if err != nil {
			found.Add("restore the value that the Pods started with", "the RPC secret of %s cannot be proved: %v", rpc.holder, err)
			continue
		}
		active, holders[value.Fingerprint()] = value, append(holders[value.Fingerprint()], rpc.holder)
	}
	if len(holders) > 1 {
		for _, fingerprint := range slices.Sorted(maps.Keys(holders)) {
			found.Add("", "the RPC secrets disagree: fingerprint %s in %s", api.ShortID(fingerprint), render.Names(slices.Compact(holders[fingerprint])))
		}
		found[len(found)-1].Remedy = "find out which value the mesh runs on, and make the others match; a migration cannot rotate the secret"
	}
	if !slices.ContainsFunc(c.Pods, inspect.PodReady) {
		found.Add(c.Command("status"), "no Garage Pod is running, so nothing proves which secret the store uses")
	}
	return active, found
}
