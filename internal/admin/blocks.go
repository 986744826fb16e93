package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	return fmt.Errorf("%s", strings.Join(failures, "; "))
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
	return call[ByNode[[]BlockError]](ctx, c, "ListBlockErrors?node=*", nil)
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
func (c *Client) Block(ctx context.Context, hash string) (*ByNode[Block], error) {
	answers, err := call[ByNode[Block]](ctx, c, "GetBlockInfo?node=*", map[string]string{"blockHash": hash})
	if err == nil {
		maps.DeleteFunc(answers.Error, func(_, failure string) bool { return strings.Contains(failure, "NoSuchBlock") })
	}
	return answers, err
}
