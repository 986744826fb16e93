package backup

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

// Up to this many namespaces are listed one by one, which needs no rights beyond them.
const fewNamespaces = 8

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
	// lenient makes every kind optional.
	lenient bool
	// secrets says how much Secrets matter: a redacted archive only learns from them.
	secrets need

	mu sync.Mutex
	// kept is what went into the sink; wanted is what kept objects name, and whether they must have it.
	kept, wanted map[objectID]bool
	// used are the namespaces of the kept Garage objects.
	used  map[string]bool
	kinds map[kube.Resource]int
	gaps  []string
}

// collect reads in two waves: first the Garage kinds and workloads, then what they name.
func (c *collector) collect(ctx context.Context, clusters []*inspect.Cluster, garageKinds []kube.Resource) error {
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
	err := together(ctx, func(ctx context.Context) error {
		return c.collectWorkloads(ctx, home)
	}, func(ctx context.Context) error {
		return c.collectDependants(ctx, home, garageKinds)
	}, func(ctx context.Context) error {
		return c.collectSurroundings(ctx, garageKinds)
	})
	if err != nil {
		return err
	}
	all := c.namespaces()
	return together(ctx,
		c.lister(inspect.Secrets.List("").Target(), all, c.secrets, c.isOurSecret),
		c.lister(inspect.ConfigMaps.List("").Target(), all, required, func(h *head) bool {
			return h.Metadata.Name != "kube-root-ca.crt" && c.isWanted(inspect.ConfigMaps.Kind, h) || c.belongs(h)
		}),
		c.lister(namespaces.At("", ""), nil, optional, func(h *head) bool { _, ok := slices.BinarySearch(all, h.Metadata.Name); return ok }),
	)
}

func (c *collector) collectWorkloads(ctx context.Context, home []string) error {
	if err := c.lister(inspect.Nodes.List("").Target(), home, required, c.refersToKept)(ctx); err != nil {
		return err
	}
	return together(ctx,
		c.lister(inspect.StatefulSets.List("").Target(), home, optional, c.belongs),
		c.lister(inspect.Services.List("").Target(), home, optional, c.belongs),
		func(ctx context.Context) error {
			return inTurn(ctx,
				c.lister(inspect.Pods.List("").Target(), home, required, c.belongs),
				c.collectOperator,
				c.lister(inspect.Claims.List("").Target(), home, required, func(h *head) bool {
					keep := c.isWanted(inspect.Claims.Kind, h) || c.belongs(h)
					if keep {
						c.wanted[objectID{inspect.Volumes.Kind, api.Ref{Name: h.links().VolumeName}}] = false
					}
					return keep
				}),
				c.lister(inspect.Volumes.List("").Target(), nil, required, func(h *head) bool { return c.isWanted(inspect.Volumes.Kind, h) }),
			)
		})
}

// collectOperator keeps its Lease only with its Pods, since a Lease alone would say that it has none.
func (c *collector) collectOperator(ctx context.Context) error {
	if !c.has(kube.Pods) {
		return nil
	}
	err := c.list(ctx, inspect.OperatorPods.List("").Target(), nil, func(h *head) bool {
		return h.Metadata.Labels[api.LabelName] == api.OperatorName || bytes.Contains(h.Spec, []byte(api.OperatorName))
	})
	if err != nil {
		return c.tolerate(ctx, err, optional)
	}
	return c.lister(inspect.OperatorLeases.List("").Target(), nil, optional, nil)(ctx)
}

// collectSurroundings reads what no restore needs, but doctor and upgrade check do.
func (c *collector) collectSurroundings(ctx context.Context, garageKinds []kube.Resource) error {
	steps := []func(context.Context) error{
		c.lister(inspect.Hosts.List("").Target(), nil, optional, nil),
		c.lister(inspect.StorageClasses.List("").Target(), nil, optional, nil),
		c.lister(upgrade.Admissions.List("").Target(), nil, optional, func(h *head) bool { return bytes.Contains(h.raw, []byte(api.Group)) }),
	}
	for _, r := range garageKinds {
		definition := upgrade.CRDs.List("").Target()
		definition.Fields = "metadata.name=" + r.String()
		steps = append(steps, c.lister(definition, nil, optional, nil))
	}
	return together(ctx, steps...)
}

// namespacesWith finds where a kind has objects to keep, or returns nil for everywhere. It scans the
// API server's cache, which on a fleet is several times faster than the exact list that follows.
func (c *collector) namespacesWith(ctx context.Context, r kube.Resource, home []string) ([]string, error) {
	if c.everything || r.ClusterScoped {
		return nil, nil
	}
	scan, found := r.At("", ""), slices.Clone(home)
	scan.Cached = true
	_, err := c.server.List(ctx, scan, func(raw []byte) error {
		h := head{raw: raw}
		if err := json.Unmarshal(raw, &h); err != nil {
			found = append(found, h.Metadata.Namespace) // the exact list reports it
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.refersToKept(&h) {
			found = append(found, h.Metadata.Namespace)
		}
		return nil
	})
	slices.Sort(found)
	return slices.Compact(found), err
}

// collectDependants looks in every namespace, because buckets and keys may live in any.
func (c *collector) collectDependants(ctx context.Context, home []string, kinds []kube.Resource) error {
	var steps []func(context.Context) error
	var confined []error
	for _, r := range kinds {
		if r.Kind == api.KindCluster || r.Kind == api.KindNode || r.Kind == grants.Kind {
			continue
		}
		steps = append(steps, func(ctx context.Context) error {
			if r.Kind == adminTokens.Kind {
				return c.lister(r.At("", ""), home, required, c.refersToKept)(ctx)
			}
			in, err := c.namespacesWith(ctx, r, home)
			if err == nil {
				err = c.list(ctx, r.At("", ""), in, c.refersToKept)
			}
			if kube.CauseOf(err) != kube.Forbidden || c.everything || r.ClusterScoped {
				return c.tolerate(ctx, err, required)
			}
			c.mu.Lock()
			confined = append(confined, err)
			c.mu.Unlock()
			return c.lister(r.At("", ""), home, required, c.refersToKept)(ctx)
		})
	}
	if err := together(ctx, steps...); err != nil {
		return err
	}
	granted := false
	if i := slices.IndexFunc(kinds, func(r kube.Resource) bool { return r.Kind == grants.Kind }); i >= 0 {
		if err := c.lister(kinds[i].At("", ""), c.namespaces(), required, func(*head) bool { granted = true; return true })(ctx); err != nil {
			return err
		}
	}
	for _, err := range confined {
		// With no grant, no other namespace can use the cluster.
		if granted {
			err = fmt.Errorf("%w, and a %s lets other namespaces use the cluster", err, grants.Kind)
		}
		if err := c.tolerate(ctx, err, need(granted)); err != nil {
			return err
		}
	}
	return nil
}

// collectEvents is for reports, and must come last.
func (c *collector) collectEvents(ctx context.Context) error {
	return c.lister(Events.At("", ""), c.namespaces(), optional, func(h *head) bool {
		return c.kept[objectID{h.Involved.Kind, api.Ref{Namespace: h.Involved.Namespace, Name: h.Involved.Name}}]
	})(ctx)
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
	return c.isWanted(inspect.Secrets.Kind, h) || c.belongs(h) || labels[api.LabelManagedBy] == api.Plugin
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
