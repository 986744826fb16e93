package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// lister is a step that lists a target in some namespaces, or in all when there are none.
func (c *collector) lister(t kube.Target, in []string, need need, keep func(*head) bool) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.tolerate(ctx, c.list(ctx, t, in, keep), need)
	}
}

// tolerate turns a failure into a gap where the archive is still worth having.
func (c *collector) tolerate(ctx context.Context, err error, need need) error {
	cause := kube.CauseOf(err)
	refused := cause == kube.Forbidden || cause == kube.NotServed
	if err == nil || ctx.Err() != nil || !c.lenient && (need == required || !refused) {
		return err
	}
	c.gap(err)
	return nil
}

func (c *collector) gap(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps = append(c.gaps, err.Error())
}

func (c *collector) list(ctx context.Context, t kube.Target, in []string, keep func(*head) bool) error {
	asked := in
	if len(in) == 0 || len(in) > fewNamespaces || c.everything && t.Group == api.Group {
		asked = []string{""}
	}
	out := c.sink.open(t.Resource)
	var refused error
	for _, t.Namespace = range asked {
		_, err := c.server.List(ctx, t, func(raw []byte) error {
			return c.offer(t.Resource, raw, out, func(h *head) bool {
				_, near := slices.BinarySearch(in, h.Metadata.Namespace)
				return (near || len(in) == 0 || c.everything && t.Group == api.Group) && (keep == nil || keep(h))
			})
		})
		if kube.CauseOf(err) == kube.Forbidden {
			refused = cmp.Or(refused, err) // the other namespaces still say what to redact
		} else if err != nil {
			return err
		}
	}
	if refused != nil {
		return refused
	}
	c.mu.Lock()
	c.kinds[t.Resource] += out.count()
	c.mu.Unlock()
	return out.close()
}

// offer passes an object on if the filter keeps it, and notes what it names.
func (c *collector) offer(r kube.Resource, raw []byte, out list, keep func(*head) bool) error {
	h := head{raw: raw}
	if err := json.Unmarshal(raw, &h, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return fmt.Errorf("%s is unreadable: %w", r.Object(h.Metadata.Name), err)
	}
	var named []reference
	if r.Group == api.Group || r == kube.Pods && h.Metadata.Labels[api.LabelName] != api.OperatorName {
		named = referencesIn(h.Metadata.Namespace, h.Spec)
	}
	c.mu.Lock()
	kept := keep(&h)
	if kept {
		c.kept[objectID{r.Kind, h.ref()}] = true
		if r.Group == api.Group && !r.ClusterScoped {
			c.used[h.Metadata.Namespace] = true
		}
		for _, n := range named {
			id := objectID{n.resource.Kind, n.Ref}
			c.wanted[id] = c.wanted[id] || r.Group == api.Group && !n.optional
		}
	}
	c.mu.Unlock()
	if !kept {
		return nil
	}
	return out.add(raw)
}

func together(ctx context.Context, steps ...func(context.Context) error) error {
	wave, ctx := errgroup.WithContext(ctx)
	for _, step := range steps {
		wave.Go(func() error { return step(ctx) })
	}
	return wave.Wait()
}

func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
