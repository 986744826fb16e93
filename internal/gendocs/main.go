// Command gendocs writes the command reference and the README's picture from the commands themselves. Run it with make docs.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
)

// pages maps each generated file to its content. The working folder is the repository's root.
func pages() map[string]string {
	return map[string]string{"docs/commands.md": reference(), "docs/status.svg": picture("status", "--from", "examples/quorum-lost.yaml")}
}

func main() {
	for path, content := range pages() {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil { //nolint:gosec // a page of the manual
			log.Fatal(err)
		}
	}
}

func reference() string {
	root := cmd.New("", nil, genericiooptions.IOStreams{})
	shared, _, _ := root.Find([]string{"migrate", "rpc-secret"}) // it has no flags of its own
	var page strings.Builder
	fmt.Fprintf(&page, `# Commands

Generated from the commands' help by %[1]smake docs%[1]s. Every command takes kubectl's flags, such as
%[1]s-n%[1]s and %[1]s--context%[1]s, after %[1]skubectl garage%[1]s. Those marked as procedures also take:

%[1]s%[1]s%[1]s
%[2]s%[1]s%[1]s%[1]s
`, "`", render.Flags(shared.LocalFlags(), 0))
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Others:"}) {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				describe(&page, command, shared.LocalFlags())
			}
		}
	}
	return page.String()
}

func describe(page *strings.Builder, command *cobra.Command, procedureFlags *pflag.FlagSet) {
	if command.HasAvailableLocalFlags() {
		procedure, own := command.Flags().Lookup("yes") != nil, pflag.NewFlagSet("", pflag.ContinueOnError)
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if same := procedureFlags.Lookup(flag.Name); !procedure || same == nil || same.Usage != flag.Usage {
				own.AddFlag(flag)
			}
		})
		fmt.Fprintf(page, "\n### `%s`\n\n%s.", strings.TrimPrefix(strings.TrimSuffix(command.UseLine(), " [flags]"), "kubectl garage "), command.Short)
		if procedure {
			page.WriteString(" A procedure.")
		}
		page.WriteString("\n")
		if text := strings.Trim(command.Long+"\n\n"+render.Flags(own, 0), "\n"); text != "" {
			fmt.Fprintf(page, "\n```\n%s\n```\n", text)
		}
		if command.Example != "" {
			fmt.Fprintf(page, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(command.Example), "\n  ", "\n"))
		}
	}
	for _, child := range command.Commands() {
		describe(page, child, procedureFlags)
	}
}
