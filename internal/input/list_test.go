package input

import (
	"bytes"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// lists says of each document whether it can be parsed in pieces.
var lists = map[string]bool{
	"apiVersion: v1\nitems:\n- a: 1\n  b: [x]\n- a: yes\n-\n  - c\nkind: List\n":     true,
	"---\nitems:\n\n  # one\n  - a\n# two\n  - b\n    c\n":                           true,
	"items:\n- |+\n  - text\n\n- >-\n  # text\n  items:\n- {a: &x 1, b: *x}\nz: 1\n": true,
	"items:\n- a\n- b\n...\nitems:\n- c\n":                                           true,
	"items:\n- &x {a: 1}\n- <<: *x\n  b: 2\n":                                        false,
	"a: &x 1\nitems:\n- &x 2\n- 3\nz: *x\n":                                          false,
	"items:\n- \"a\n- b\"\n- 'c\nkind: d'\n":                                         false,
	"items:\n- [a,\n- b]\n- c\n":                                                     false,
	"a: \"\nitems:\n- b\n- c\nd: \"\n":                                               false,
	"items:\n- a\n- b\nitems:\n- c\n":                                                false,
	"items:\n  - a\n  - b\n- c\n":                                                    false,
	"items:\n- a\u2028kind: b\n- c\n":                                                false,
	"items:\n  a:\n  - b\n  - c\n":                                                   false,
	"{items: [a, b]}\n":                                                              false,
}

func TestListsAreParsedInPiecesWhereTheyCanBe(t *testing.T) {
	for document, want := range lists {
		head, pieces, tail := cutList([]byte(document), 1)
		apart := len(pieces) > 1
		if apart {
			_, err := joinList(head, pieces, tail)
			apart = err == nil
		}
		if apart != want {
			t.Errorf("%q: in pieces is %v", document, apart)
		}
	}
}

func FuzzPiecesGiveWhatTheWholeGives(f *testing.F) {
	for document := range lists {
		f.Add(document)
	}
	f.Fuzz(func(t *testing.T, document string) {
		if strings.Contains(document, "\n---") {
			return // Documents has cut the text there
		}
		want, wantErr := yaml.YAMLToJSON([]byte(document))
		got, err := toJSON([]byte(document), 1)
		// Keys that differ only in type, such as 1 and "1", come out in no fixed order.
		for range 50 {
			if (err == nil) == (wantErr == nil) && bytes.Equal(got, want) {
				return
			}
			want, wantErr = yaml.YAMLToJSON([]byte(document))
		}
		t.Errorf("got %s, %v; want %s, %v", got, err, want, wantErr)
	})
}
