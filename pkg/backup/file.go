// Package backup saves a cluster's resources and identities into a backup or a report, and opens those.
package backup

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Names in an archive.
const (
	contentsFile  = "contents.json"
	findingsFile  = "findings.json"
	objectsFolder = "objects"
	logsFolder    = "logs"
)

// Contents is an archive's account of itself.
type Contents struct {
	Plugin string `json:"plugin"`
	// Redacted is set when Secrets were left out and other secret values replaced.
	Redacted bool           `json:"redacted"`
	Clusters []ClusterEntry `json:"clusters"`
	// Kinds are those that were read, even where there was no object to keep.
	Kinds []KindEntry `json:"kinds"`
	// Gaps say what could not be read.
	Gaps []string `json:"gaps"`
}

// live holds Garage's whole answers, by store.
func (contents *Contents) live() map[api.Ref]*inspect.Live {
	answers := map[api.Ref]*inspect.Live{}
	for _, c := range contents.Clusters {
		if live := c.Live; live != nil && live.Health != nil && live.Layout != nil && live.History != nil {
			answers[api.Ref{Namespace: c.Namespace, Name: c.Name}] = live
		}
	}
	return answers
}

// ClusterEntry is what the objects alone do not say about a cluster.
type ClusterEntry struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// RPCFingerprint stands in for the values that a redacted archive lacks.
	RPCFingerprint string        `json:"rpcFingerprint,omitempty"`
	Live           *inspect.Live `json:"live,omitempty"`
}

// KindEntry is one kind of object in an archive.
type KindEntry struct {
	APIVersion    string `json:"apiVersion"`
	Kind          string `json:"kind"`
	Plural        string `json:"plural"`
	ClusterScoped bool   `json:"clusterScoped,omitzero"`
	Count         int    `json:"count"`
}

func (k KindEntry) resource() kube.Resource {
	kind := schema.FromAPIVersionAndKind(k.APIVersion, k.Kind)
	return kube.Resource{Group: kind.Group, Version: kind.Version, Kind: k.Kind, Plural: k.Plural, ClusterScoped: k.ClusterScoped}
}

// File is a saved state. One that is not an archive has only Saved.
type File struct {
	*inspect.Saved
	Contents
	Kind archive.Kind
}

// Open reads a backup or a report to its end, and checks it.
func Open(source io.Reader, unlock archive.Unlock) (*File, error) {
	read, err := archive.Read(source, unlock)
	if err != nil {
		return nil, err
	}
	f := &File{Saved: &inspect.Saved{}, Kind: read.Kind}
	if err := json.Unmarshal(read.Files[contentsFile], &f.Contents); err != nil {
		return nil, fmt.Errorf("its %s is unreadable: %w", contentsFile, err)
	}
	folders := map[string]bool{}
	for _, k := range f.Kinds {
		f.Listed(schema.GroupKind{Group: k.resource().Group, Kind: k.Kind})
		folders[folderOf(k.resource())] = true
	}
	for _, name := range slices.Sorted(maps.Keys(read.Files)) {
		if folders[path.Dir(name)] {
			if err := f.Add(read.Files[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	f.Taken, f.Live = read.TakenAt, f.live()
	return f, nil
}

func folderOf(r kube.Resource) string { return path.Join(objectsFolder, r.String()) }

// GarageResources are the kinds of the operator's group that the file has.
func (f *File) GarageResources() []kube.Resource {
	var resources []kube.Resource
	for _, k := range f.Kinds {
		if strings.HasPrefix(k.APIVersion, api.Group+"/") && k.Count > 0 {
			resources = append(resources, k.resource())
		}
	}
	if len(resources) == 0 {
		return Kinds()
	}
	return resources
}

// Events are in reports only.
var Events = kube.Resource{Version: "v1", Plural: "events", Kind: "Event"}

// Kinds are the operator's resources that this plugin knows by name.
func Kinds() []kube.Resource {
	return []kube.Resource{inspect.Clusters.Resource, inspect.Nodes.Resource, inspect.Buckets.Resource, inspect.Keys.Resource,
		inspect.AdminTokens.Resource, inspect.Grants.Resource}
}

// withStores returns the clusters together with all that share a store with one of them.
func withStores(s *inspect.Snapshot, clusters ...*inspect.Cluster) []*inspect.Cluster {
	return slices.DeleteFunc(slices.Clone(s.Clusters()), func(other *inspect.Cluster) bool {
		return !slices.ContainsFunc(clusters, func(c *inspect.Cluster) bool { return c == other || c.Store != nil && c.Store == other.Store })
	})
}

// Pick returns the cluster of that name with those that share its store, or with no name all in the namespace.
func Pick(s *inspect.Snapshot, namespace, name string) ([]*inspect.Cluster, error) {
	all := slices.DeleteFunc(slices.Clone(s.Clusters()), func(c *inspect.Cluster) bool { return namespace != "" && c.Namespace != namespace })
	if name == "" && len(all) > 0 {
		return all, nil
	}
	c, err := s.Select(namespace, name)
	if err != nil {
		return nil, err
	}
	return withStores(s, c), nil
}

// Label names an object in any namespace: garagenode/NAME in NAMESPACE.
func Label(r kube.Resource, ref api.Ref) string {
	if ref.Namespace == "" {
		return r.Object(ref.Name)
	}
	return r.Object(ref.Name) + " in " + ref.Namespace
}
