package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Blocks is the result of blocks list.
type Blocks struct {
	render.Header
	Cluster string  `json:"cluster"`
	Blocks  []Block `json:"blocks"`
	// Answered counts the nodes whose errors are listed, and Silent names the others.
	Answered int      `json:"nodesAnswered"`
	Silent   []string `json:"nodesSilent"`
}

// Block is a block that is in error on at least one node.
type Block struct {
	Hash  string   `json:"hash"`
	Nodes []string `json:"nodes"`
	// References and Errors are the most that any of these nodes counts, and NextTry the soonest.
	References int64 `json:"references"`
	Errors     int64 `json:"errors"`
	NextTry    int64 `json:"nextTrySeconds"`
}

// NewBlocks gathers the nodes' errors by block.
func NewBlocks(c *inspect.Cluster, answers *admin.ByNode[[]admin.BlockError]) *Blocks {
	result := &Blocks{Header: render.Kind("Blocks"), Cluster: api.RefTo(c).String(), Blocks: []Block{}, Answered: len(answers.Success), Silent: []string{}}
	blocks := map[string]Block{}
	for id, errors := range answers.Success {
		name := c.Called(id)
		for _, e := range errors {
			block, seen := blocks[e.Hash]
			if !seen {
				block.NextTry = e.NextTryInSecs
			}
			blocks[e.Hash] = Block{e.Hash, append(block.Nodes, name), max(block.References, e.References), max(block.Errors, e.Errors), min(block.NextTry, e.NextTryInSecs)}
		}
	}
	result.Blocks = slices.AppendSeq(result.Blocks, maps.Values(blocks))
	for _, block := range result.Blocks {
		slices.Sort(block.Nodes)
	}
	slices.SortFunc(result.Blocks, func(a, b Block) int {
		return cmp.Or(cmp.Compare(len(b.Nodes), len(a.Nodes)), cmp.Compare(a.Hash, b.Hash))
	})
	for id := range answers.Error {
		result.Silent = append(result.Silent, c.Called(id))
	}
	slices.Sort(result.Silent)
	return result
}

// Text puts the blocks that most nodes lack first.
func (r *Blocks) Text(p *render.Printer) {
	if len(r.Blocks) == 0 {
		p.Line("No block is in error on the %s that answered.", render.Count(r.Answered, "node"))
	} else {
		table := p.Table("HASH", "REFS", "ERRORS", "NEXT TRY", "NODES")
		for _, block := range r.Blocks {
			table.Row(block.Hash, block.References, block.Errors, time.Duration(block.NextTry)*time.Second, strings.Join(block.Nodes, ","))
		}
		table.Flush()
	}
	if len(r.Silent) > 0 {
		p.Item(render.Warn("!"), "No answer from "+render.Names(r.Silent)+", whose blocks are unknown.")
	}
}
