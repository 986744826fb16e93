// Package nodeconfig finds the garage.toml and the credentials that a Pod runs on, and those that the operator gives it.
package nodeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Store is a ConfigMap or a Secret in a cluster's namespace.
type Store struct {
	Collection *inspect.Collection
	Name       string
}

func secretStore(name string) Store { return Store{inspect.Secrets.Collection, name} }

func configMapStore(name string) Store { return Store{inspect.ConfigMaps.Collection, name} }

// StoreOf is what an envFrom source reads.
func StoreOf(source corev1.EnvFromSource) (store Store, optional bool) {
	if ref := source.SecretRef; ref != nil {
		return secretStore(ref.Name), ref.Optional != nil && *ref.Optional
	}
	ref := cmp.Or(source.ConfigMapRef, &corev1.ConfigMapEnvSource{})
	return configMapStore(ref.Name), ref.Optional != nil && *ref.Optional
}

func (store Store) String() string { return store.Collection.Object(store.Name) }

// Query reads the store.
func (store Store) Query(c *inspect.Cluster) inspect.Query {
	return store.Collection.Named(c.Namespace, store.Name)
}

// ErrAbsent is why a store that does not exist cannot be read.
var ErrAbsent = errors.New("does not exist")

// Data returns the store's entries.
func (store Store) Data(c *inspect.Cluster) (map[string][]byte, error) {
	data := map[string][]byte{}
	var secret *corev1.Secret
	var configMap *corev1.ConfigMap
	var err error
	if store.Collection == inspect.Secrets.Collection {
		secret, err = inspect.Secrets.Fetch(c.Snapshot, c.Namespace, store.Name)
	} else {
		configMap, err = inspect.ConfigMaps.Fetch(c.Snapshot, c.Namespace, store.Name)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", store, err)
	case secret != nil:
		maps.Copy(data, secret.Data)
	case configMap != nil:
		maps.Copy(data, configMap.BinaryData)
		for key, value := range configMap.Data {
			data[key] = []byte(value)
		}
	default:
		return nil, fmt.Errorf("%s %w", store, ErrAbsent)
	}
	return data, nil
}

func (store Store) entry(c *inspect.Cluster, key string) diff.Secret {
	data, err := store.Data(c)
	value, found := data[key]
	if err == nil && !found {
		err = fmt.Errorf("%s has no key %q", store, key)
	}
	return diff.Secret{Source: store.String() + ":" + key, Value: value, Err: err}
}

// A projection is the files that one store puts in a volume: every key, or only the items.
type projection struct {
	Store
	items []corev1.KeyToPath
}

func projections(volume corev1.Volume) (all []projection) {
	switch {
	case volume.Secret != nil:
		all = append(all, projection{secretStore(volume.Secret.SecretName), volume.Secret.Items})
	case volume.ConfigMap != nil:
		all = append(all, projection{configMapStore(volume.ConfigMap.Name), volume.ConfigMap.Items})
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				all = append(all, projection{secretStore(source.Secret.Name), source.Secret.Items})
			} else if source.ConfigMap != nil {
				all = append(all, projection{configMapStore(source.ConfigMap.Name), source.ConfigMap.Items})
			}
		}
	}
	return all
}

// locate finds the volume that holds a path of the Garage container, and the file's name in it.
func locate(pod *corev1.Pod, file string) (volume corev1.Volume, name string) {
	file, longest := path.Clean(file), ""
	for _, mount := range inspect.GarageContainer(pod).VolumeMounts {
		dir := path.Clean(mount.MountPath)
		rest, inside := strings.CutPrefix(file+"/", strings.TrimSuffix(dir, "/")+"/")
		if i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }); inside && i >= 0 && len(dir) > len(longest) {
			volume, name, longest = pod.Spec.Volumes[i], path.Join(mount.SubPath, rest), dir
		}
	}
	return volume, name
}

// File reads a file of the Garage container, which is possible when a ConfigMap or a Secret supplies it.
func File(c *inspect.Cluster, pod *corev1.Pod, file string) diff.Secret {
	volume, name := locate(pod, file)
	found := diff.Secret{Err: fmt.Errorf("%s is in the image or on a volume, where the API cannot read it", file)}
	for _, p := range projections(volume) {
		key := name
		if i := slices.IndexFunc(p.items, func(item corev1.KeyToPath) bool { return path.Clean(item.Path) == name }); i >= 0 {
			key = p.items[i].Key
		} else if len(p.items) > 0 {
			continue
		}
		if entry := p.entry(c, key); entry.Err == nil || found.Err != nil {
			found = entry
		}
	}
	return found
}

// Variable resolves a variable of the Garage container as the kubelet does: the last env entry, else the last envFrom
// source that has it. A source that cannot be read might have it.
func Variable(c *inspect.Cluster, pod *corev1.Pod, name string) (value diff.Secret, set bool) {
	container := inspect.GarageContainer(pod)
	for _, env := range slices.Backward(container.Env) {
		switch from := env.ValueFrom; {
		case env.Name != name:
		case from == nil && !strings.Contains(env.Value, "$("):
			return diff.Secret{Value: []byte(env.Value)}, true
		case from != nil && from.SecretKeyRef != nil:
			return secretStore(from.SecretKeyRef.Name).entry(c, from.SecretKeyRef.Key), true
		case from != nil && from.ConfigMapKeyRef != nil:
			return configMapStore(from.ConfigMapKeyRef.Name).entry(c, from.ConfigMapKeyRef.Key), true
		default:
			return diff.Secret{Err: fmt.Errorf("%s is worked out when the Pod starts", name)}, true
		}
	}
	for _, source := range slices.Backward(container.EnvFrom) {
		key, fits := strings.CutPrefix(name, source.Prefix)
		if !fits {
			continue
		}
		store, optional := StoreOf(source)
		data, err := store.Data(c)
		if _, found := data[key]; found || err != nil && (!optional || !errors.Is(err, ErrAbsent)) {
			return store.entry(c, key), true
		}
	}
	return diff.Secret{}, false
}

// Path is the garage.toml that a Pod runs on. The flag of operators up to v0.5 beats the variable.
func Path(c *inspect.Cluster, pod *corev1.Pod) (string, error) {
	container := inspect.GarageContainer(pod)
	words := slices.Concat(container.Command, container.Args)
	if i := slices.Index(words, "-c"); i >= 0 && i+1 < len(words) && path.Base(words[0]) == api.GarageContainer {
		return path.Clean(words[i+1]), nil
	}
	value, _ := Variable(c, pod, inspect.EnvConfigFile)
	return path.Clean(cmp.Or(string(value.Value), inspect.RenderedConfigPath)), value.Err
}

// RunsOnRendered reports whether a Pod is known to run on the file that the operator renders.
func RunsOnRendered(c *inspect.Cluster, pod *corev1.Pod) bool {
	path, err := Path(c, pod)
	return err == nil && path == inspect.RenderedConfigPath
}

// Credential is one of the secrets that Garage takes from a variable, a file or garage.toml.
type Credential struct {
	Key      string // in garage.toml
	Variable string
	Volume   string // that the operator mounts
	Field    string // of a GarageCluster
}

// Credentials lists them.
var Credentials = []Credential{
	{diff.RPCSecret, inspect.EnvRPCSecret, api.RPCSecretKey, "spec.network.rpcSecretRef"},
	{diff.AdminToken, inspect.EnvAdminToken, api.AdminTokenKey, "spec.admin.adminTokenSecretRef"},
	{diff.MetricsToken, inspect.EnvMetricsToken, api.MetricsTokenKey, "spec.admin.metricsTokenSecretRef"},
}

// FromEnvironment is the value that a Pod's environment gives the credential, and the variable that does so.
func (cred Credential) FromEnvironment(c *inspect.Cluster, pod *corev1.Pod) (value diff.Secret, variable string) {
	if value, set := Variable(c, pod, cred.Variable); set {
		return value, cred.Variable
	}
	variable = cred.Variable + "_FILE"
	file, set := Variable(c, pod, variable)
	switch {
	case !set:
		return diff.Secret{}, ""
	case file.Err != nil:
		return file, variable
	}
	return File(c, pod, string(file.Value)).Trimmed(), variable
}

// Typed is the Secret entry from which the operator takes the credential, or nil if the cluster has none.
func (cred Credential) Typed(c *inspect.Cluster, pod *corev1.Pod) (*api.SecretKey, diff.Secret) {
	ref := c.Spec.Admin.TokenRef
	switch cred.Key {
	case diff.MetricsToken:
		ref = c.Spec.Admin.MetricsTokenRef
	case diff.RPCSecret:
		ref = cmp.Or(c.Spec.Network.RPCSecretRef, cmp.Or(c.Spec.ConnectTo, &api.ConnectTo{}).RPCSecretRef, inspect.MountedSecret(pod, cred.Volume))
	}
	if ref == nil {
		return nil, diff.Secret{}
	}
	ref = &api.SecretKey{Name: ref.Name, Key: cmp.Or(ref.Key, cred.Volume)}
	return ref, secretStore(ref.Name).entry(c, ref.Key)
}

// Pods are the cluster's Pods that run Garage.
func Pods(c *inspect.Cluster) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(c.Pods), func(pod *corev1.Pod) bool { return inspect.PodEnded(pod) || inspect.GarageContainer(pod) == nil })
}

// Queries name every ConfigMap and Secret that can decide a Pod's configuration, so that no right to list them is needed.
func Queries(c *inspect.Cluster) (queries []inspect.Query) {
	var stores []Store
	for _, pod := range Pods(c) {
		for _, volume := range pod.Spec.Volumes {
			// Kubernetes adds the service account's volume to every Pod.
			for _, p := range projections(volume) {
				if !strings.HasPrefix(volume.Name, "kube-api-access") {
					stores = append(stores, p.Store)
				}
			}
		}
		container := inspect.GarageContainer(pod)
		for _, env := range container.Env {
			switch from := env.ValueFrom; {
			case from == nil || !slices.Contains(inspect.ReservedNames(), env.Name):
			case from.SecretKeyRef != nil:
				stores = append(stores, secretStore(from.SecretKeyRef.Name))
			case from.ConfigMapKeyRef != nil:
				stores = append(stores, configMapStore(from.ConfigMapKeyRef.Name))
			}
		}
		for _, cred := range Credentials {
			if ref, _ := cred.Typed(c, pod); ref != nil {
				stores = append(stores, secretStore(ref.Name))
			}
		}
	}
	for _, o := range c.Overrides().Of(inspect.OverrideEnvFrom) {
		store, _ := StoreOf(o.EnvFrom)
		stores = append(stores, store)
	}
	for _, store := range stores {
		queries = append(queries, store.Query(c))
	}
	return queries
}
