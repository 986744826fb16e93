package nodeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Given is a garage.toml that the user supplied.
type Given struct {
	Name   string
	Config *diff.Config
}

// Legacy holds the supplied files by node. The one under "" is for every other node.
type Legacy map[string]Given

// Dropped names the keys and tables whose legacy value the user gives up.
type Dropped []string

// Has reports whether it names a key, or the key's table.
func (d Dropped) Has(key string) bool {
	table, _, _ := strings.Cut(key, ".")
	return slices.Contains(d, key) || slices.Contains(d, table)
}

// ErrNeedsFile is the cause when only the user can supply the legacy file.
var ErrNeedsFile = errors.New("give a copy of it with --legacy FILE")

// Overriding keeps the members whose Pod runs on another file than the rendered one, or may.
func Overriding(members []*inspect.Member) []*inspect.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m *inspect.Member) bool { return RunsOnRendered(m.Cluster, m.Pod) })
}

// CompareFiles compares two supplied files. Files that they name for secrets are read through secretFile.
func CompareFiles(legacy, rendered Given, secretFile func(path string) diff.Secret) *Report {
	r := &Report{Header: render.Kind("ConfigDiff"), Verdict: diff.Equivalent}
	r.add(Comparison{Legacy: legacy.Name, Rendered: rendered.Name,
		Result: diff.Compare(diff.Side{Config: legacy.Config, File: secretFile}, diff.Side{Config: rendered.Config, File: secretFile})})
	return r
}

// Compare compares each member's legacy file with its rendered one. The keys in dropped stay out of the patch.
func Compare(members []*inspect.Member, legacy Legacy, dropped Dropped) (*Report, error) {
	c := members[0].Cluster
	for _, node := range slices.Sorted(maps.Keys(legacy)) {
		if node != "" && c.Member(node) == nil {
			return nil, fmt.Errorf("--legacy names the node %q, which %s does not have", node, c.Object())
		}
	}
	r := &Report{Header: render.Kind("ConfigDiff"), Verdict: diff.Equivalent, Cluster: new(api.RefTo(c))}
	for _, m := range members {
		comparison := Comparison{Nodes: []string{m.Name}, Approximation: stale(c)}
		old, err := legacySide(m, cmp.Or(legacy[m.Name], legacy[""]), &comparison)
		if err != nil {
			return nil, fmt.Errorf("the legacy file of %s: %w", m.Name, err)
		}
		next, err := renderedSide(m, &comparison)
		if err != nil {
			return nil, fmt.Errorf("the rendered file of %s: %w", m.Name, err)
		}
		next.Manual = func(key, field string) string { return manual(m, key, field, dropped) }
		comparison.Result = diff.Compare(old, next)
		r.add(comparison)
	}
	return r, nil
}

// manual says why patching the cluster would not give this member the legacy value, or is empty.
func manual(m *inspect.Member, key, field string, dropped Dropped) string {
	c, own := m.Cluster, nodeSpec(m).At(field)
	switch {
	case dropped.Has(key):
		return "dropped as asked"
	case strings.HasPrefix(field, api.TierStorage+".") && c.Spec.Storage == nil:
		return "a gateway has no such field"
	case own != nil && own != "":
		return "the GarageNode has its own spec." + field + ", which beats the cluster's"
	case key != diff.PublicAddress:
	case len(c.Members) > 1, gatewayNode(m):
		return "each node needs its own: set spec.storage.rpcPublicAddr with {ordinal}, or this field on each GarageNode"
	case c.Spec.Storage != nil && c.Spec.Storage.RPCPublicAddr != "", c.Spec.Gateway != nil && c.Spec.Gateway.RPCPublicAddr != "":
		return "the tier has its own rpcPublicAddr, which beats this field"
	}
	return ""
}

// gatewayNode reports whether the member is a gateway with a GarageNode, which never takes the cluster's public address.
func gatewayNode(m *inspect.Member) bool { return m.Node != nil && !m.Stores() }

func nodeSpec(m *inspect.Member) api.Tree {
	if m.Node == nil {
		return nil
	}
	return m.Node.SpecTree()
}

func legacySide(m *inspect.Member, given Given, comparison *Comparison) (diff.Side, error) {
	c := m.Cluster
	side := diff.Side{Config: given.Config, Env: map[string]diff.Secret{}, File: func(path string) diff.Secret { return File(c, m.Pod, path) }}
	overriding := !RunsOnRendered(c, m.Pod)
	if comparison.Legacy = given.Name; given.Config == nil {
		if !overriding {
			return side, fmt.Errorf("its Pod does not override %s, so there is none in the cluster; %w", inspect.EnvConfigFile, ErrNeedsFile)
		}
		path, err := Path(c, m.Pod)
		if err == nil {
			side.Config, comparison.Legacy, err = mounted(m, path)
		}
		if err != nil {
			return side, fmt.Errorf("%w; %w", err, ErrNeedsFile)
		}
	}
	// The operator's own variables would hide a secret in a file that this Pod does not even run on.
	for _, cred := range Credentials {
		if value, variable := cred.FromEnvironment(c, m.Pod); variable != "" && (overriding || len(inspect.PodOverrides(m.Pod)) > 0) {
			side.Env[cred.Key] = value
		}
	}
	return side, nil
}

func renderedSide(m *inspect.Member, comparison *Comparison) (side diff.Side, err error) {
	c := m.Cluster
	side = diff.Side{Env: map[string]diff.Secret{}, File: func(path string) diff.Secret { return File(c, m.Pod, path) }}
	if side.Config, comparison.Rendered, err = mounted(m, inspect.RenderedConfigPath); err != nil || comparison.Approximation == "" {
		return side, err
	}
	cluster := c.SpecTree()
	if gatewayNode(m) {
		unstructured.RemoveNestedField(cluster, "network", "rpcPublicAddr")
	}
	side.Config = side.Config.WithSpec(cluster, nodeSpec(m))
	for _, cred := range Credentials {
		if ref, value := cred.Typed(c, m.Pod); ref != nil {
			side.Env[cred.Key] = value.Trimmed()
		}
	}
	// The operator itself proves that this override equals the typed value before it replaces a Pod.
	if len(inspect.PodOverrides(m.Pod).Of(inspect.OverrideRPC)) > 0 {
		side.Env[diff.RPCSecret], _ = Variable(c, m.Pod, inspect.EnvRPCSecret)
	}
	return side, nil
}

// add folds a comparison into an earlier one with the same outcome.
func (r *Report) add(comparison Comparison) {
	if comparison.Verdict == diff.Different || r.Verdict == diff.Equivalent {
		r.Verdict = comparison.Verdict
	}
	for i, earlier := range r.Comparisons {
		if earlier.Legacy == comparison.Legacy && reflect.DeepEqual(earlier.Result, comparison.Result) {
			r.Comparisons[i].Nodes = append(r.Comparisons[i].Nodes, comparison.Nodes...)
			return
		}
	}
	r.Comparisons = append(r.Comparisons, comparison)
}
