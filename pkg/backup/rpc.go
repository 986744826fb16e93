package backup

import (
	"cmp"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// RPCSources are the Secret entries that can hold a cluster's RPC secret, the one in force first.
func RPCSources(c *inspect.Cluster) []api.SecretKey {
	ref, to := c.Spec.Network.RPCSecretRef, c.Spec.ConnectTo
	if ref == nil && to != nil {
		ref = to.RPCSecretRef
	}
	switch {
	case ref != nil:
		return []api.SecretKey{c.RPCSnapshot(), {Name: ref.Name, Key: cmp.Or(ref.Key, api.RPCSecretKey)}}
	case c.Owner != nil && c.Owner != c:
		return append([]api.SecretKey{c.RPCSnapshot()}, RPCSources(c.Owner)...)
	}
	return []api.SecretKey{c.GeneratedRPCSecret()}
}

// rpcOverride is the variable that gives Garage another secret than the operator's, or nil.
func rpcOverride(c *inspect.Cluster) *inspect.Override {
	var found *inspect.Override
	for _, o := range c.Overrides().Of(inspect.OverrideRPC) {
		if o.Env.Name == inspect.EnvRPCSecret && (o.Env.Value != "" || o.SecretRef() != nil) {
			found = &o // a running Pod's comes last
		}
	}
	return found
}

// FingerprintQueries are the Secrets that fingerprint reads: none under a current operator.
func FingerprintQueries(c *inspect.Cluster) []inspect.Query {
	var sources []api.SecretKey
	if override := rpcOverride(c); override != nil && override.SecretRef() != nil {
		sources = append(sources, *override.SecretRef())
	} else if override == nil && c.Annotations[api.AnnotationRPCFingerprint] == "" && c.Shape() != api.ShapeHandle {
		sources = RPCSources(c)
	}
	queries := make([]inspect.Query, len(sources))
	for i, source := range sources {
		queries[i] = inspect.Secrets.Named(c.Namespace, source.Name)
	}
	return queries
}

// fingerprint identifies the RPC secret that the cluster's Garage runs with. A handle has none.
func fingerprint(c *inspect.Cluster) (string, error) {
	override := rpcOverride(c)
	if pinned := c.Annotations[api.AnnotationRPCFingerprint]; override == nil && (pinned != "" || c.Shape() == api.ShapeHandle) {
		return pinned, nil
	}
	var secret api.RPCSecret
	var err error
	switch {
	case override == nil:
		secret, err = RPCSecret(c, RPCSources(c)...)
	case override.SecretRef() != nil:
		secret, err = RPCSecret(c, *override.SecretRef())
	default:
		secret, err = api.ParseRPCSecret(override.Env.Value)
	}
	if err != nil {
		return "", err
	}
	return secret.Fingerprint(), nil
}

// RPCSecret reads the first source that has a value.
func RPCSecret(c *inspect.Cluster, sources ...api.SecretKey) (secret api.RPCSecret, err error) {
	for _, source := range sources {
		var text string
		if text, err = c.Snapshot.SecretValue(c.Namespace, source); err == nil {
			return api.ParseRPCSecret(text)
		}
	}
	return secret, err
}

// Fingerprint identifies the RPC secret of one of the file's clusters, or with a nil File of a live one.
func (f *File) Fingerprint(c *inspect.Cluster) (string, error) {
	if f != nil {
		for _, entry := range f.Clusters {
			if entry.Namespace == c.Namespace && entry.Name == c.Name && entry.RPCFingerprint != "" {
				return entry.RPCFingerprint, nil
			}
		}
	}
	return fingerprint(c)
}
