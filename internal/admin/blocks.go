package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// ByNode is the answer to a call that is passed on to every node. It comes with HTTP 200 even
// when they all fail, so any total is partial unless Err is nil.
type ByNode[T any] struct {
	Success map[string]T      `json:"success"`
	Error   map[string]string `json:"error"`
}

// Err names the nodes that did not answer, or is nil.
func (b *ByNode[T]) Err() error {
	var failures []string
	for _, id := range slices.Sorted(maps.Keys(b.Error)) {
		failures = append(failures, fmt.Sprintf("node %s did not answer (%s)", api.ShortID(id), b.Error[id]))
	}
	if failures == nil {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}

// BlockError is a block that a node has failed to fetch or to hand over.
type BlockError struct {
	Hash          string `json:"blockHash"`
	References    int64  `json:"refcount"`
	Errors        int64  `json:"errorCount"`
	NextTryInSecs int64  `json:"nextTryInSecs"`
}

// BlockErrors asks every node for its blocks in error.
func (c *Client) BlockErrors(ctx context.Context) (*ByNode[[]BlockError], error) {
	return c.eachNode[[]BlockError](ctx, "ListBlockErrors")
}

// One call can ask every node, but it does not answer while one of them is dead. These bound the
// wait for it, and then for a node that Garage has not yet found to be down.
const (
	allNodesDeadline = time.Second
	nodeDeadline     = 3 * time.Second
)

// eachNode asks the layout's nodes at once, or failing that one by one.
func (c *Client) eachNode[T any](ctx context.Context, endpoint string) (*ByNode[T], error) {
	atOnce, giveUp := context.WithTimeout(ctx, allNodesDeadline)
	defer giveUp()
	if all, err := c.call[ByNode[T]](atOnce, endpoint+"?node=*", nil); err == nil {
		return all, nil
	}
	status, err := c.call[struct {
		Nodes []struct {
			Node
			Role *struct{} `json:"role"`
		} `json:"nodes"`
	}](ctx, "GetClusterStatus", nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, nodeDeadline)
	defer cancel()
	var mu sync.Mutex
	var calls sync.WaitGroup
	all := &ByNode[T]{map[string]T{}, map[string]string{}}
	for _, node := range status.Nodes {
		if node.Role == nil && !node.Draining {
			continue
		}
		calls.Go(func() {
			var one *ByNode[T]
			err := errors.New("it is down")
			if node.Up {
				one, err = c.call[ByNode[T]](ctx, endpoint+"?node="+url.QueryEscape(node.ID), nil)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				all.Error[node.ID] = err.Error()
			} else {
				maps.Copy(all.Success, one.Success)
				maps.Copy(all.Error, one.Error)
			}
		})
	}
	calls.Wait()
	return all, nil
}

// Block is what refers to a block.
type Block struct {
	Versions []BlockVersion `json:"versions"`
}

// BlockVersion is a version of an object, or a part of an upload, that holds a block.
type BlockVersion struct {
	ID string `json:"versionId"`
	// Garage v2.0 has the first of these; later releases have the other two.
	Deleted        bool `json:"deleted"`
	VersionDeleted bool `json:"versionDeleted"`
	RefDeleted     bool `json:"refDeleted"`
	Backlink       struct {
		Object *ObjectName `json:"object"`
		// Upload also stands for an object that was uploaded in parts.
		Upload *ObjectName `json:"upload"`
	} `json:"backlink"`
}

// ObjectName is an S3 object.
type ObjectName struct {
	BucketID string `json:"bucketId"`
	Key      string `json:"key"`
}

// Block asks every node what refers to a block. Nodes that do not know it are left out.
// It does not answer while a node is dead.
func (c *Client) Block(ctx context.Context, hash string) (*ByNode[Block], error) {
	answers, err := c.call[ByNode[Block]](ctx, "GetBlockInfo?node=*", map[string]string{"blockHash": hash})
	if err == nil {
		maps.DeleteFunc(answers.Error, func(_, failure string) bool { return strings.Contains(failure, "NoSuchBlock") })
	}
	return answers, err
}
