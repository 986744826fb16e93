package backup

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

// FewNamespaces is how many are still listed one by one, which needs no rights beyond them.
const FewNamespaces = 8

// head is as much of an object as it takes to decide whether to keep it.
type head struct {
	Metadata struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
		Owners    []struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"ownerReferences"`
	} `json:"metadata"`
	Spec     jsontext.Value `json:"spec"`
	Involved struct {
		Kind      string `json:"kind"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"involvedObject"`

	raw []byte
}

func (h *head) ref() api.Ref { return api.Ref{Namespace: h.Metadata.Namespace, Name: h.Metadata.Name} }

func (h *head) links() (links struct {
	ClusterRef api.Ref `json:"clusterRef"`
	VolumeName string  `json:"volumeName"`
}) {
	_ = json.Unmarshal(h.Spec, &links) // an object with no such fields links to nothing
	return links
}

type objectID struct {
	kind string
	api.Ref
}

// need says what becomes of a backup when a kind cannot be read.
type need bool

const (
	required need = true
	optional need = false
)

// collector streams the objects of some clusters into a sink. It holds only their names.
type collector struct {
	server inspect.Server
	sink   sink
	// everything is set when every Garage object on the server is wanted.
	everything bool
	// report makes every kind optional, and adds Events.
	report bool
	// secrets says how much Secrets matter: a redacted archive only learns from them.
	secrets need
	// garageKinds waits for discovery.
	garageKinds func() ([]kube.Resource, error)

	mu sync.Mutex
	// kept is what went into the sink; wanted is what kept objects name, and whether they must have it.
	kept, wanted map[objectID]bool
	// used are the namespaces of the kept Garage objects.
	used  map[string]bool
	kinds map[kube.Resource]int
	gaps  []string
	// confined are the refusals to look for a kind in other namespaces, and granted is set when a
	// grant lets objects there use a cluster.
	confined []error
	granted  bool
	// sawOperator is set once the operator's Pods are listed.
	sawOperator bool
}

// collect reads first the Garage kinds and workloads, then what they name.
func (c *collector) collect(ctx context.Context, clusters []*inspect.Cluster) error {
	c.kept, c.wanted, c.kinds = map[objectID]bool{}, map[objectID]bool{}, map[kube.Resource]int{}
	c.used, c.kinds[inspect.Clusters.Resource] = map[string]bool{}, len(clusters)
	out := c.sink.open(inspect.Clusters.Resource)
	for _, cluster := range clusters {
		if err := c.offer(inspect.Clusters.Resource, cluster.JSON, out, func(*head) bool { return true }); err != nil {
			return err
		}
	}
	if err := out.close(); err != nil {
		return err
	}
	home := c.namespaces()
	if err := inTurn(together(c.workloads(home), c.dependants(home), c.surroundings), c.named)(ctx); err != nil {
		return err
	}
	for _, err := range c.confined {
		// With no grant, no other namespace can use the cluster.
		if c.granted {
			err = fmt.Errorf("%w, and a %s lets other namespaces use the cluster", err, inspect.Grants.Kind)
		}
		if err := c.tolerate(ctx, err, need(c.granted)); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) workloads(home []string) step {
	claims := c.lister(inspect.Claims.At("", ""), home, required, func(h *head) bool {
		keep := c.isWanted(inspect.Claims.Kind, h) || c.belongs(h)
		if keep {
			c.wanted[objectID{inspect.Volumes.Kind, api.Ref{Name: h.links().VolumeName}}] = false
		}
		return keep
	})
	return inTurn(c.lister(inspect.Nodes.At("", ""), home, required, c.refersToKept), together(
		c.lister(inspect.StatefulSets.At("", ""), home, optional, c.belongs),
		c.lister(inspect.Services.At("", ""), home, optional, c.belongs),
		inTurn(c.lister(inspect.Pods.List("").Target(), home, required, c.belongs), together(claims, c.operator)),
	))
}

// operator keeps its Pods only with Garage's, since a file with some Pods would say that it has all.
func (c *collector) operator(ctx context.Context) error {
	if !c.has(kube.Pods) {
		return nil
	}
	err := c.list(ctx, cached(inspect.OperatorPods.Collection), nil, func(h *head) bool {
		return h.Metadata.Labels[api.LabelName] == api.OperatorName || bytes.Contains(h.Spec, []byte(api.OperatorName))
	})
	c.sawOperator = err == nil
	return c.tolerate(ctx, err, optional)
}

// surroundings are what no restore needs, but doctor and upgrade check do.
func (c *collector) surroundings(ctx context.Context) error {
	kinds, err := c.garageKinds()
	if err != nil {
		return err
	}
	steps := []step{
		c.lister(cached(inspect.Hosts.Collection), nil, optional, nil),
		c.lister(cached(inspect.StorageClasses.Collection), nil, optional, nil),
		c.lister(cached(upgrade.Admissions.Collection), nil, optional, func(h *head) bool { return bytes.Contains(h.raw, []byte(api.Group)) }),
	}
	for _, r := range kinds {
		definition := cached(upgrade.CRDs.Collection)
		definition.Fields = "metadata.name=" + r.String()
		steps = append(steps, c.lister(definition, nil, optional, nil))
	}
	return together(steps...)(ctx)
}

// cached lists from the API server's cache, which spares it decoding each object, but may be a moment behind.
func cached(collection *inspect.Collection) kube.Target {
	t := collection.List("").Target()
	t.Cached = true
	return t
}

// dependants looks in every namespace, because buckets and keys may live in any.
func (c *collector) dependants(home []string) step {
	return func(ctx context.Context) error {
		kinds, err := c.garageKinds()
		if err != nil {
			return err
		}
		var steps []step
		for _, r := range kinds {
			switch r.Kind {
			case api.KindCluster, api.KindNode, inspect.Grants.Kind:
			case inspect.AdminTokens.Kind:
				steps = append(steps, c.lister(r.At("", ""), home, required, c.refersToKept))
			default:
				steps = append(steps, func(ctx context.Context) error { return c.listAnywhere(ctx, r, home) })
			}
		}
		return together(steps...)(ctx)
	}
}

// listAnywhere falls back on the clusters' own namespaces for a user who may not look further.
func (c *collector) listAnywhere(ctx context.Context, r kube.Resource, home []string) error {
	if c.everything || r.ClusterScoped {
		return c.lister(r.At("", ""), nil, required, c.refersToKept)(ctx)
	}
	in, err := c.namespacesWith(ctx, r, home)
	if kube.CauseOf(err) == kube.Forbidden {
		c.mu.Lock()
		c.confined = append(c.confined, err)
		c.mu.Unlock()
	} else if err != nil {
		return c.tolerate(ctx, err, required)
	}
	return c.lister(r.At("", ""), in, required, c.refersToKept)(ctx)
}

// namespacesWith adds to home the namespaces where a kind has objects to keep. It scans the API
// server's cache, which on a fleet is several times faster than the exact list that follows.
func (c *collector) namespacesWith(ctx context.Context, r kube.Resource, home []string) ([]string, error) {
	scan, found := r.At("", ""), slices.Clone(home)
	scan.Cached, scan.Fields = true, "metadata.namespace!="+home[0]
	_, err := c.server.List(ctx, scan, func(raw []byte) error {
		h := head{raw: raw}
		unreadable := json.Unmarshal(raw, &h) != nil // the exact list reports it
		c.mu.Lock()
		defer c.mu.Unlock()
		if unreadable || c.refersToKept(&h) {
			found = append(found, h.Metadata.Namespace)
		}
		return nil
	})
	slices.Sort(found)
	return slices.Compact(found), err
}

// named reads what the kept objects name or own.
func (c *collector) named(ctx context.Context) error {
	kinds, err := c.garageKinds()
	if err != nil {
		return err
	}
	used, reached := c.namespaces(), maps.Clone(c.used)
	for id := range c.wanted {
		// Operators before v0.7 let a key import from any namespace.
		if id.Namespace != "" {
			reached[id.Namespace] = true
		}
	}
	all := slices.Sorted(maps.Keys(reached))
	steps := []step{
		c.lister(inspect.Secrets.At("", ""), all, c.secrets, c.isOurSecret),
		c.lister(inspect.ConfigMaps.At("", ""), used, required, func(h *head) bool {
			return h.Metadata.Name != "kube-root-ca.crt" && c.isWanted(inspect.ConfigMaps.Kind, h) || c.belongs(h)
		}),
		c.lister(inspect.Volumes.At("", ""), nil, required, func(h *head) bool { return c.isWanted(inspect.Volumes.Kind, h) }),
		c.lister(kube.Namespaces.At("", ""), nil, optional, func(h *head) bool { return reached[h.Metadata.Name] }),
	}
	if i := slices.IndexFunc(kinds, func(r kube.Resource) bool { return r.Kind == inspect.Grants.Kind }); i >= 0 {
		steps = append(steps, c.lister(kinds[i].At("", ""), used, required, func(*head) bool { c.granted = true; return true }))
	}
	if c.sawOperator { // a Lease alone would say that the operator has no Pods
		steps = append(steps, c.lister(cached(inspect.OperatorLeases.Collection), nil, optional, nil))
	}
	if c.report {
		steps = append(steps, c.lister(Events.At("", ""), used, optional, func(h *head) bool {
			return c.kept[objectID{h.Involved.Kind, api.Ref{Namespace: h.Involved.Namespace, Name: h.Involved.Name}}]
		}))
	}
	return together(steps...)(ctx)
}

// sawEverySecret reports whether all that holds or names a secret of the clusters was read.
func (c *collector) sawEverySecret() bool {
	unread := func(r kube.Resource) bool { return !c.has(r) }
	return (len(c.confined) == 0 || !c.granted && c.has(inspect.Grants.Resource)) && !slices.ContainsFunc([]kube.Resource{
		inspect.Secrets.Resource, inspect.ConfigMaps.Resource, inspect.Nodes.Resource, inspect.Keys.Resource, kube.Pods}, unread)
}

// The filters run with the lock held.

func (c *collector) refersToKept(h *head) bool {
	if c.everything {
		return true
	}
	cluster := h.links().ClusterRef
	if cluster.Name == "" { // a later kind that names its cluster in some other way
		return h.Metadata.Namespace == "" || c.used[h.Metadata.Namespace]
	}
	return c.kept[objectID{api.KindCluster, cluster.In(h.Metadata.Namespace)}]
}

// belongs recognises what the operator made for a kept object. Its labels differ between releases.
func (c *collector) belongs(h *head) bool {
	labels := h.Metadata.Labels
	kept := func(kind, name string) bool {
		return c.kept[objectID{kind, api.Ref{Namespace: h.Metadata.Namespace, Name: name}}]
	}
	for _, owner := range h.Metadata.Owners {
		if kept(owner.Kind, owner.Name) && owner.Kind != kube.Pods.Kind || owner.Kind == inspect.StatefulSets.Kind && kept(api.KindNode, owner.Name) {
			return true
		}
	}
	return kept(api.KindCluster, labels[api.LabelCluster]) || kept(api.KindNode, labels[api.LabelNode]) ||
		labels[api.LabelName] == "garage" && kept(api.KindCluster, labels[api.LabelInstance]) ||
		labels[api.LabelName] == "garagenode" && kept(api.KindNode, labels[api.LabelInstance])
}

func (c *collector) isWanted(kind string, h *head) bool {
	_, wanted := c.wanted[objectID{kind, h.ref()}]
	return wanted
}

func (c *collector) isOurSecret(h *head) bool {
	labels := h.Metadata.Labels
	if c.secrets == required && (labels[api.LabelOperatorToken] != "" || labels[api.LabelOperatorMetricsToken] != "") {
		return false // the operator mints these again
	}
	return c.isWanted(inspect.Secrets.Kind, h) || c.belongs(h) || labels[api.LabelManagedBy] == api.Plugin && c.used[h.Metadata.Namespace]
}

// namespaces are those of the Garage objects kept so far, sorted.
func (c *collector) namespaces() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.used))
}

func (c *collector) has(r kube.Resource) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, read := c.kinds[r]
	return read
}
