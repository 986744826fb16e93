package annotate

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the table in the manual")

func TestManualListsTheCatalogue(t *testing.T) {
	const page, marker = "../../docs/requests.md", "<!-- generated: go test ./pkg/annotate -update -->\n"
	text, err := os.ReadFile(page)
	prose, got, found := strings.Cut(string(text), marker)
	if err != nil || !found {
		t.Fatalf("%s has no generated table: %v", page, err)
	}
	want := "\n| Annotation | On | Value | Effect | Command |\n|---|---|---|---|---|\n"
	for _, r := range Catalogue() {
		effect := r.Effect
		if r.Dangerous {
			effect = "**Dangerous:** " + effect
		}
		want += fmt.Sprintf("| `%s` | %s | %s | %s | `%s` |\n", r.Name, strings.ToLower(strings.TrimPrefix(r.Kind, "Garage")), r.Value.Syntax, effect, r.Command)
	}
	if *update {
		if err := os.WriteFile(page, []byte(prose+marker+want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s is out of date; run go test ./pkg/annotate -update\n%s", page, diff)
	}
}
