package cmd_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

// examples returns the plugin's command lines in the manual's shell blocks, which include every command's help.
func examples(t *testing.T) (lines []string) {
	pages, _ := filepath.Glob(testenv.Root("docs", "*.md"))
	block, command := regexp.MustCompile("(?s)```sh\n(.*?)```"), regexp.MustCompile(`kubectl garage ([^|>#)&\n]+)`)
	for _, page := range append(pages, testenv.Root("README.md")) {
		for _, shell := range block.FindAllStringSubmatch(string(testenv.ReadFile(t, page)), -1) {
			for _, line := range command.FindAllStringSubmatch(strings.ReplaceAll(shell[1], "\\\n", " "), -1) {
				lines = append(lines, strings.TrimSpace(line[1]))
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Each example runs against the healthy recording, a procedure as a dry run. It may come to any
// verdict, or lack something that only its reader has, but it may not be a wrong use of the plugin.
func TestExamplesInTheManual(t *testing.T) {
	st, lines := testenv.LoadAlone(t, "healthy"), examples(t)
	if len(lines) < 50 {
		t.Fatalf("only %d examples were found", len(lines))
	}
	folder := t.TempDir()
	if err := os.CopyFS(filepath.Join(folder, "examples"), os.DirFS(testenv.Root("examples"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	id := strings.Repeat("ab", 32)
	word := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	readersOwn := regexp.MustCompile(`no such file|no Garage\w+ |no \w+/\S+ in namespace|terminal|port-forward|host assigned|not on PATH|context|there is no (node|zone|host)|"worker-." not found|already exists`)
	for _, line := range lines {
		var args []string
		for _, w := range word.FindAllString(strings.NewReplacer("$HASH", id, "$ID", id).Replace(line), -1) {
			args = append(args, strings.Trim(w, `'"`))
		}
		command, _, _ := commandTree().Find(args)
		if command.Flags().Lookup("dry-run") != nil && !strings.Contains(line, "--dry-run") {
			args = append(args, "--dry-run")
		}
		if pathOf(command) == "completion install" {
			args = append(args, "--dir", folder)
		}
		running := start(t, st.Kubeconfig, "", args...)
		if slices.Contains(args, "--watch") || (pathOf(command) == "logs" && slices.Contains(args, "-f")) {
			time.AfterFunc(2*time.Second, running.interrupt)
		}
		if r := <-running.done; r.code == 2 && !readersOwn.MatchString(r.stdout+r.stderr) {
			t.Error(r)
		}
	}
}
