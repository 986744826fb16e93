package cmd_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Only command lines may be longer, because they are there to be copied.
func TestHelpFitsEightyColumns(t *testing.T) {
	t.Parallel()
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		args := strings.Fields(command.CommandPath() + " --help")[2:]
		for line := range strings.SplitSeq(run(t, "", args...).exits(0, "Usage:").stdout, "\n") {
			if len([]rune(line)) > 80 && !strings.HasPrefix(line, "  kubectl garage ") {
				t.Errorf("%s: %q", command.CommandPath(), line)
			}
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(commandTree())
}

func TestAWrongUseShowsTheRightOne(t *testing.T) {
	t.Parallel()
	run(t, "", "cycle", "node").exits(2, "usage: kubectl garage cycle node NAME")
	run(t, "", "backup").exits(2, "usage: kubectl garage backup [CLUSTER] --to FILE")
	run(t, "", "cycle", "garage-storage-1").exits(2, `unknown command "garage-storage-1"`, "kubectl garage cycle COMMAND")
	run(t, "", "status").exits(2, "no kubeconfig").lacks("usage:")
}
