package admin

import (
	"context"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// StoredBytes is the size of one copy of every object and unfinished upload. It takes a call per bucket.
func (c *Client) StoredBytes(ctx context.Context) (int64, error) {
	buckets, err := c.call[[]struct {
		ID string `json:"id"`
	}](ctx, "ListBuckets", nil)
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(8)
	for _, bucket := range *buckets {
		calls.Go(func() error {
			size, err := c.call[struct {
				Objects int64 `json:"bytes"`
				Uploads int64 `json:"unfinishedMultipartUploadBytes"`
			}](ctx, "GetBucketInfo?id="+url.QueryEscape(bucket.ID), nil)
			if err == nil {
				total.Add(size.Objects + size.Uploads)
			}
			return err
		})
	}
	err = calls.Wait()
	return total.Load(), err
}

// Copying is how far a node is with fetching its blocks.
type Copying struct {
	// Syncing is set while it sends metadata, which is what tells a peer which blocks to hold.
	Syncing bool
	// Repaired is set once a block repair has been launched since the process started.
	Repaired bool
	// Busy is set while a repair runs or a block is due. The queue's length does not tell, because
	// it also holds checks that are due in ten minutes.
	Busy bool
	// Errors counts the blocks that could not be fetched.
	Errors int64
}

// Copying asks every node. It fails unless all of them answer.
func (c *Client) Copying(ctx context.Context) (map[string]Copying, error) {
	workers, err := c.call[ByNode[[]struct {
		Name   string `json:"name"`
		State  any    `json:"state"` // a word, or an object while throttled
		Errors int64  `json:"persistentErrors"`
		Queue  int64  `json:"queueLength"`
	}]](ctx, "ListWorkers?node=*", struct{}{})
	if err != nil {
		return nil, err
	}
	nodes := map[string]Copying{}
	for id, list := range workers.Success {
		var node Copying
		for _, w := range list {
			switch {
			case strings.HasSuffix(w.Name, " sync"):
				node.Syncing = node.Syncing || w.State != "idle" || w.Queue > 0
			case w.Name == "Block repair worker":
				node.Repaired, node.Busy = true, node.Busy || w.State != "done"
			case strings.HasPrefix(w.Name, "Block resync worker"):
				node.Busy, node.Errors = node.Busy || w.State != "idle", max(node.Errors, w.Errors)
			}
		}
		nodes[id] = node
	}
	return nodes, workers.Err()
}
