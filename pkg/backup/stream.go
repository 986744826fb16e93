package backup

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// step is one read, or several.
type step func(context.Context) error

// lister is a step that lists a target in some namespaces, or in all when there are none.
func (c *collector) lister(t kube.Target, in []string, need need, keep func(*head) bool) step {
	return func(ctx context.Context) error {
		return c.tolerate(ctx, c.list(ctx, t, in, keep), need)
	}
}

// tolerate turns a failure into a gap where the archive is still worth having.
func (c *collector) tolerate(ctx context.Context, err error, need need) error {
	cause := kube.CauseOf(err)
	refused := cause == kube.Forbidden || cause == kube.NotServed
	if err == nil || ctx.Err() != nil || !c.report && (need == required || !refused) {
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
	asked, anywhere := in, len(in) == 0 || c.everything && t.Group == api.Group
	if anywhere || len(in) > FewNamespaces {
		asked = []string{""}
	}
	out := c.sink.open(t.Resource)
	steps, refusals := make([]step, len(asked)), make([]error, len(asked))
	for i, namespace := range asked {
		t := t
		t.Namespace = namespace
		steps[i] = func(ctx context.Context) error {
			_, err := c.server.List(ctx, t, func(raw []byte) error {
				return c.offer(t.Resource, raw, out, func(h *head) bool {
					_, near := slices.BinarySearch(in, h.Metadata.Namespace)
					return (near || anywhere) && (keep == nil || keep(h))
				})
			})
			if kube.CauseOf(err) == kube.Forbidden {
				refusals[i], err = err, nil // the other namespaces still say what to redact
			}
			return err
		}
	}
	if err := together(steps...)(ctx); err != nil {
		return err
	}
	if err := cmp.Or(refusals...); err != nil {
		return err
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
	var named []Reference
	if r.Group == api.Group || r == kube.Pods && h.Metadata.Labels[api.LabelName] != api.OperatorName {
		named = ReferencesIn(h.Metadata.Namespace, h.Spec)
	}
	c.mu.Lock()
	kept := keep(&h)
	if kept {
		c.kept[objectID{r.Kind, h.ref()}] = true
		if r.Group == api.Group && !r.ClusterScoped {
			c.used[h.Metadata.Namespace] = true
		}
		for _, n := range named {
			id := objectID{n.Resource.Kind, n.Ref}
			c.wanted[id] = c.wanted[id] || r.Group == api.Group && !n.Optional
		}
	}
	c.mu.Unlock()
	if !kept {
		return nil
	}
	return out.add(raw)
}

func together(steps ...step) step {
	return func(ctx context.Context) error {
		wave, ctx := errgroup.WithContext(ctx)
		for _, step := range steps {
			wave.Go(func() error { return step(ctx) })
		}
		return wave.Wait()
	}
}

func inTurn(steps ...step) step {
	return func(ctx context.Context) error {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
