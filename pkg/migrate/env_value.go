package migrate

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// losing lists the credentials that a Pod takes from the overrides that migrate env removes.
func losing(c *inspect.Cluster, pod *corev1.Pod) (lost []nodeconfig.Credential) {
	credentials := inspect.PodOverrides(pod).Of(inspect.OverrideCredential)
	for _, cred := range nodeconfig.Credentials {
		_, variable := cred.FromEnvironment(c, pod)
		if variable != "" && (!setsVariable(pod, variable) || slices.ContainsFunc(credentials, func(o inspect.Override) bool { return o.Env.Name == variable })) {
			lost = append(lost, cred)
		}
	}
	return lost
}

func setsVariable(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(inspect.GarageContainer(pod).Env, func(env corev1.EnvVar) bool { return env.Name == name })
}

// fallsBack reports whether a Pod that restarts from its frozen template finds the typed value with no variable at all.
func fallsBack(c *inspect.Cluster, pod *corev1.Pod, cred nodeconfig.Credential) bool {
	typed, _ := cred.Typed(c, pod)
	mounted := inspect.MountedSecret(pod, cred.Volume)
	return nodeconfig.RunsOnRendered(c, pod) && mounted != nil && typed != nil && *mounted == *typed
}

// proveCredentials says why a Pod's credentials would, or might, change without the overrides.
func proveCredentials(c *inspect.Cluster) (found inspect.Obstacles) {
	pods := map[inspect.Obstacle][]string{}
	for _, pod := range nodeconfig.Pods(c) {
		var obstacles []*inspect.Obstacle
		for _, cred := range losing(c, pod) {
			obstacles = append(obstacles, proveCredential(c, pod, cred))
		}
		if path, err := nodeconfig.Path(c, pod); err == nil && path != inspect.RenderedConfigPath && !setsVariable(pod, inspect.EnvConfigFile) {
			obstacles = append(obstacles, new(inspect.Obstaclef("move the variable into env under the previous operator", "envFrom sets %s", inspect.EnvConfigFile)))
		}
		for _, obstacle := range obstacles {
			if obstacle != nil {
				if pods[*obstacle] == nil {
					found = append(found, *obstacle)
				}
				pods[*obstacle] = append(pods[*obstacle], inspect.Pods.Object(pod.Name))
			}
		}
	}
	for i, obstacle := range found {
		found[i].Message = render.Names(pods[obstacle]) + ": " + obstacle.Message
	}
	return found
}

const manualRoute = "by hand: make the typed Secret hold the value, remove the entry from each GarageNode and the cluster, then from " +
	"each StatefulSet's Pod template, one at a time, waiting for each node to rejoin"

func proveCredential(c *inspect.Cluster, pod *corev1.Pod, cred nodeconfig.Credential) *inspect.Obstacle {
	value, variable := cred.FromEnvironment(c, pod)
	used, err := value.Fingerprint(cred.Key)
	if err != nil {
		return new(inspect.Obstaclef(manualRoute, "%s cannot be proved equal to %s: %v", variable, cred.Field, err))
	}
	ref, typed := cred.Typed(c, pod)
	if ref == nil {
		return new(inspect.Obstaclef("put the value in a Secret, name that in "+cred.Field+", and run this again; no Pod restarts",
			"%s is set, and %s is not", variable, cred.Field))
	}
	refill := "keep a copy of secret/" + ref.String() + ", put the value of " + variable + " there, and run this again; no Pod restarts"
	switch wanted, err := typed.Trimmed().Fingerprint(cred.Key); {
	case err != nil:
		return new(inspect.Obstaclef(refill, "%s cannot be compared with secret/%s: %v", variable, ref, err))
	case used != wanted:
		return new(inspect.Obstaclef(refill, "%s has fingerprint %s, but secret/%s, which would take its place, has %s", variable, api.ShortID(used), ref, api.ShortID(wanted)))
	case !fallsBack(c, pod, cred) && !bytes.Equal(typed.Value, typed.Trimmed().Value):
		return new(inspect.Obstaclef("remove it from the Secret and run this again", "secret/%s ends in white space, which Garage would take for a part of %s", ref, cred.Variable))
	}
	return nil
}

// A slice is the variables of an unsafe envFrom source that share a safe prefix, kept without it in a store of their
// own. Literals would put a Secret's values into specs, and valueFrom keeps an Auto cluster from ever being Ready.
type slice struct {
	nodeconfig.Store
	prefix string
	data   map[string][]byte
}

// slicesOf divides what a source sets, apart from reserved names.
func slicesOf(c *inspect.Cluster, source corev1.EnvFromSource) ([]slice, error) {
	store, optional := nodeconfig.StoreOf(source)
	data, err := store.Data(c)
	if err != nil && (!optional || !errors.Is(err, nodeconfig.ErrAbsent)) {
		return nil, err
	}
	var all []slice
	for _, key := range slices.Sorted(maps.Keys(data)) {
		name := source.Prefix + key
		if slices.Contains(inspect.ReservedNames(), name) {
			continue
		}
		prefix := safePrefix(name)
		if prefix == "" {
			return nil, fmt.Errorf("%s sets %s, for which there is no prefix that the operator admits", store, name)
		}
		i := slices.IndexFunc(all, func(s slice) bool { return s.prefix == prefix })
		if i < 0 {
			// The hash keeps apart prefixes that differ only in case or punctuation.
			slug := strings.Trim(strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(prefix)), "-")
			copied := nodeconfig.Store{Collection: store.Collection, Name: fmt.Sprintf("%.180s-%.40s-%.2x", store.Name, slug, sha256.Sum256([]byte(source.Prefix+"/"+prefix)))}
			i, all = len(all), append(all, slice{copied, prefix, map[string][]byte{}})
		}
		all[i].data[name[len(prefix):]] = data[key]
	}
	return all, nil
}

// safePrefix is the start of a name that begins no reserved one, in whole words if that can be done.
func safePrefix(name string) (prefix string) {
	for end := 1; end < len(name); end++ {
		if slices.ContainsFunc(inspect.ReservedNames(), func(reserved string) bool { return strings.HasPrefix(reserved, name[:end]) }) {
			continue
		}
		if name[end-1] == '_' {
			return name[:end]
		}
		if prefix == "" {
			prefix = name[:end]
		}
	}
	return prefix
}

func (s slice) source() corev1.EnvFromSource {
	ref := corev1.LocalObjectReference{Name: s.Name}
	if s.Collection == inspect.Secrets.Collection {
		return corev1.EnvFromSource{Prefix: s.prefix, SecretRef: &corev1.SecretEnvSource{LocalObjectReference: ref}}
	}
	return corev1.EnvFromSource{Prefix: s.prefix, ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: ref}}
}

func (s slice) variables() (names []string) {
	for _, key := range slices.Sorted(maps.Keys(s.data)) {
		names = append(names, s.prefix+key)
	}
	return names
}

// create returns the write that makes the store, or none if it is there.
func (s slice) create(c *inspect.Cluster) ([]procedure.Write, error) {
	if present, err := s.Data(c); err == nil && !maps.EqualFunc(present, s.data, bytes.Equal) {
		return nil, fmt.Errorf("%s, where %s would be kept, already holds something else", s.Store, render.Names(s.variables()))
	} else if !errors.Is(err, nodeconfig.ErrAbsent) {
		return nil, err
	}
	data := procedure.Fields{}
	for key, value := range s.data {
		if data[key] = value; s.Collection == inspect.ConfigMaps.Collection {
			data[key] = string(value)
		}
	}
	return []procedure.Write{procedure.Create(s.Collection.Resource, c.Namespace, s.Name, "keep "+render.Names(s.variables()), procedure.Fields{
		"apiVersion": "v1", "kind": s.Collection.Kind, "data": data,
		"metadata": procedure.Fields{"name": s.Name, "labels": procedure.Fields{api.LabelManagedBy: api.Plugin}},
	})}, nil
}
