package input

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"
)

const (
	itemsKey = "items:\n"
	// pieceBytes is about how much of a List the parser gets at once. Its tree is many times the text.
	pieceBytes = 32 << 10
)

var errNotApart = errors.New("the pieces depend on each other")

// toJSON converts one YAML document. A long List is parsed in pieces, side by side. A cut inside a
// quoted text or a flow collection, or between an anchor and its alias, leaves a piece that does not
// parse. The whole document then decides, and gives any error its line.
func toJSON(document []byte, pieceBytes int) ([]byte, error) {
	if head, pieces, tail := cutList(document, pieceBytes); len(pieces) > 1 {
		if list, err := joinList(head, pieces, tail); err == nil {
			return list, nil
		}
	}
	return yaml.YAMLToJSON(document)
}

// cutList cuts the block sequence under a top-level "items:" before some of its entries.
func cutList(document []byte, pieceBytes int) (head []byte, pieces [][]byte, tail []byte) {
	// YAML's other line breaks would hide from a cut by lines.
	unusual := func(text string) bool { return bytes.Contains(document, []byte(text)) }
	if len(document) <= pieceBytes || slices.ContainsFunc([]string{"\r", "\u0085", "\u2028", "\u2029"}, unusual) {
		return nil, nil, nil
	}
	start, at, indent := 0, 0, -1
	for line := range bytes.Lines(document) {
		text := bytes.TrimLeft(line, " ")
		depth, entry := len(line)-len(text), bytes.HasPrefix(text, []byte("- ")) || string(text) == "-\n"
		switch {
		case head == nil:
			if string(line) == itemsKey {
				start = at + len(line)
				head = document[:start]
			}
		case len(text) == 0 || text[0] == '\n' || text[0] == '#':
		case entry && indent < 0:
			indent = depth
		case entry && depth == indent:
			if at-start >= pieceBytes {
				pieces, start = append(pieces, document[start:at]), at
			}
		case indent < 0:
			return nil, nil, nil
		case depth == 0:
			return head, append(pieces, document[start:at]), document[at:]
		}
		at += len(line)
	}
	return head, append(pieces, document[start:]), nil
}

func joinList(head []byte, pieces [][]byte, tail []byte) ([]byte, error) {
	// A marker stands in for the items. An alias after them could mean an anchor among them.
	marker := `"` + rand.Text() + `"`
	frame, err := yaml.YAMLToJSON(slices.Concat(head, []byte("- "+marker+"\n"), tail))
	before, after, found := bytes.Cut(frame, []byte("["+marker+"]"))
	if err != nil || !found || bytes.ContainsRune(tail, '*') {
		return nil, errNotApart
	}
	parsers, ctx := errgroup.WithContext(context.Background())
	parsers.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(pieces) && ctx.Err() == nil; i++ {
		parsers.Go(func() error {
			list, err := yaml.YAMLToJSON(append([]byte(itemsKey), pieces[i]...))
			if err == nil {
				pieces[i] = list[len(`{"items":[`) : len(list)-len(`]}`)]
			}
			return err
		})
	}
	if err := parsers.Wait(); err != nil {
		return nil, err
	}
	last := len(pieces) - 1
	pieces[0], pieces[last] = slices.Concat(before, []byte("["), pieces[0]), slices.Concat(pieces[last], []byte("]"), after)
	return bytes.Join(pieces, []byte(",")), nil
}
