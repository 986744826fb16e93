package request

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// MaxBlocks is how many blocks one request may name; each is looked up on every node first.
const MaxBlocks = 200

func newBlocksSend(target Target, key, text string) (*Send, []string, error) {
	p, err := newSend(target, onCluster(key), text)
	p.everyNode = true
	hashes := strings.Split(p.value, ",")
	if len(hashes) > MaxBlocks {
		err = fmt.Errorf("%d blocks were named, and one request takes at most %d", len(hashes), MaxBlocks)
	}
	return p, hashes, err
}

// RetryBlocks makes the nodes try blocks in error again at once: those named, or else all.
func RetryBlocks(target Target, named []string) (*Send, error) {
	text := api.True
	if len(named) > 0 {
		text = strings.Join(named, ",")
	}
	p, hashes, err := newBlocksSend(target, annotate.RetryBlockResync, text)
	p.review = func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
		which := render.Count(len(hashes), "block")
		if p.value == api.True {
			which = "all blocks in error"
		}
		plan.Step("retry %s %s", which, everywhere(c))
		return proceed()
	}
	p.report = func(c *inspect.Cluster, _ time.Duration) procedure.Move {
		_, count, _ := strings.Cut(c.Status.LastOperation.Type, ":")
		if count == "0" {
			return procedure.Done("no node had such a block in error")
		}
		return procedure.Done("retries were started: %s, counted over all nodes", count).Showing(FollowUp{c.Command("blocks", "list")})
	}
	return p, err
}

// PurgeBlocks deletes every object that uses one of the blocks.
func PurgeBlocks(target Target, named []string) (*Send, error) {
	p, hashes, err := newBlocksSend(target, annotate.PurgeBlocks, strings.Join(named, ","))
	purge := &purge{hashes: hashes}
	p.probe, p.review, p.report = purge.probe, purge.review, purge.report
	return p, err
}

type purge struct {
	hashes []string
	// blocks and errors are Garage's latest answers, and doomed is what the plan last showed.
	blocks []*admin.ByNode[admin.Block]
	errors *admin.ByNode[[]admin.BlockError]
	doomed *Purged
}

// Purged is the objects that used the blocks just before the purge.
type Purged struct {
	Objects []Object `json:"objects"`
}

// Object is an S3 object, or an upload in parts, finished or not.
type Object struct {
	Bucket   string `json:"bucket"`
	BucketID string `json:"bucketId"`
	Key      string `json:"key"`
}

func (o Object) String() string { return o.Bucket + "/" + o.Key }

// Text implements render.Result.
func (r *Purged) Text(p *render.Printer) {
	for _, object := range r.Objects {
		p.Line("  %s", object)
	}
}

func (p *purge) probe(ctx context.Context, _ *inspect.Cluster, garage *admin.Client) (err error) {
	if p.errors, err = garage.BlockErrors(ctx); err != nil || p.errors.Err() != nil {
		return err // review says which node is silent
	}
	p.blocks = make([]*admin.ByNode[admin.Block], len(p.hashes))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(16)
	for i, hash := range p.hashes {
		calls.Go(func() (err error) { p.blocks[i], err = garage.Block(ctx, hash); return err })
	}
	return calls.Wait()
}

func (p *purge) review(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
	plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "deletes objects for good"}
	if p.doomed = nil; c.Live() == nil || p.errors.Err() != nil {
		plan.OneWay("delete every object that uses %s, whole", render.Count(len(p.hashes), "block"))
		silence := c.LiveError()
		if silence == nil {
			silence = p.errors.Err()
		}
		plan.Unchecked = []string{fmt.Sprintf("which objects use the blocks: %v", silence)}
		return proceed()
	}
	var unknown inspect.Obstacles
	objects, referenced, buckets := []Object{}, false, bucketNames(c)
	for i, hash := range p.hashes {
		if err := p.blocks[i].Err(); err != nil {
			plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("which objects use block %s: %v", api.ShortID(hash), err))
		} else if len(p.blocks[i].Success) == 0 {
			unknown.Add(c.Command("blocks", "list"), "no node knows the block %s", hash)
		}
		users, held := usersOf(p.blocks[i])
		referenced = referenced || held
		for _, name := range users {
			objects = append(objects, Object{cmp.Or(buckets[name.BucketID], api.ShortID(name.BucketID)), name.BucketID, name.Key})
		}
		if len(users) > 0 && !p.inError(hash) {
			plan.Note("No node reports block %s in error, so its objects may well be intact.", api.ShortID(hash))
		}
	}
	switch {
	case len(unknown) > 0:
		return procedure.Refuse("there is no such block", unknown...)
	case !referenced && plan.Unchecked == nil:
		return procedure.Done("nothing to do: no object uses these blocks any more")
	}
	slices.SortFunc(objects, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.BucketID, b.BucketID))
	})
	p.doomed = &Purged{slices.Compact(objects)}
	for _, object := range p.doomed.Objects {
		plan.OneWay("delete %s", object)
	}
	plan.OneWay("drop every reference to %s", render.Count(len(p.hashes), "block"))
	return proceed()
}

// usersOf returns the objects that hold a block, and whether any reference to it is left at all.
func usersOf(block *admin.ByNode[admin.Block]) (users []admin.ObjectName, referenced bool) {
	for _, answer := range block.Success {
		for _, v := range answer.Versions {
			gone := v.Deleted || v.VersionDeleted
			referenced = referenced || !gone || (v.VersionDeleted && !v.RefDeleted)
			if name := cmp.Or(v.Backlink.Object, v.Backlink.Upload); !gone && name != nil && name.BucketID != "" {
				users = append(users, *name)
			}
		}
	}
	return users, referenced
}

func (p *purge) inError(hash string) bool {
	for _, errors := range p.errors.Success {
		if slices.ContainsFunc(errors, func(e admin.BlockError) bool { return e.Hash == hash }) {
			return true
		}
	}
	return false
}

func bucketNames(c *inspect.Cluster) map[string]string {
	names := map[string]string{}
	for _, bucket := range inspect.Buckets.All(c.Snapshot) {
		names[bucket.Status.BucketID] = cmp.Or(bucket.Status.GlobalAlias, bucket.Name)
	}
	return names
}

// report leaves out the operator's count, which adds up what each node believes it deleted.
func (p *purge) report(*inspect.Cluster, time.Duration) procedure.Move {
	blocks := render.Count(len(p.hashes), "block")
	if p.doomed == nil {
		return procedure.Done("purged %s, with whatever used them", blocks)
	}
	return procedure.Done("purged %s and %s", blocks, render.Count(len(p.doomed.Objects), "object")).Showing(p.doomed)
}
