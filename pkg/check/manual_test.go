package check_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
)

var update = flag.Bool("update", false, "rewrite docs/findings.md")

const findingsIntroduction = `# Findings

<!-- Generated from pkg/check: go test ./pkg/check -run TestFindingsPage -update -->

Every finding has one of these IDs, and they are stable. ` + "`status`" + ` runs the checks under "How things
are now", and ` + "`doctor`" + ` adds the rest; see [Diagnose a cluster](diagnose.md). Those marked under
Files also run on manifests, with ` + "`doctor -f`" + `.

An **error** is a node or the operator down, data at risk now, or reconciliation blocked until someone
acts. A **warning** is a risk, or a state that someone chose and must come back to. **Info** needs nothing.
`

func TestFindingsPage(t *testing.T) {
	page, onFiles := findingsIntroduction, check.Manifests()
	for _, group := range check.Groups() {
		page += fmt.Sprintf("\n## %s\n\n| ID | Severity | Files | Meaning |\n|---|---|---|---|\n", group.Title)
		for _, c := range group.Checks {
			files := ""
			if slices.ContainsFunc(onFiles, func(other check.Check) bool { return other.ID == c.ID }) {
				files = "✓"
			}
			page += fmt.Sprintf("| `%s` | %s | %s | %s |\n", c.ID, c.Severity, files, strings.ReplaceAll(c.Meaning, "_", `\_`))
		}
	}
	path := testenv.Root("docs", "findings.md")
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if difference := cmp.Diff(string(testenv.ReadFile(t, path)), page); difference != "" {
		t.Errorf("docs/findings.md is out of date; run go test ./pkg/check -run TestFindingsPage -update\n%s", difference)
	}
}
