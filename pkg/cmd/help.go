package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

const helpWidth = 80

func optionsCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use: "options", Short: "List the flags that every command takes", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { cmd.Print(render.Flags(root.PersistentFlags(), helpWidth)) },
	}
}

// usage leaves kubectl's flags to the options command, as kubectl does. It is a function because a
// template would make the linker keep every method of every Kubernetes type.
func usage(cmd *cobra.Command) error {
	own, shared := splitFlags(cmd)
	cmd.Print("Usage:\n")
	if cmd.HasAvailableSubCommands() {
		cmd.Printf("  %s COMMAND\n", cmd.CommandPath())
	}
	if own.HasFlags() || !cmd.HasAvailableSubCommands() {
		cmd.Printf("  %s\n", synopsis(cmd))
	}
	if cmd.HasExample() {
		cmd.Printf("\nExamples:\n%s\n", cmd.Example)
	}
	listCommands(cmd)
	if own.HasFlags() {
		cmd.Printf("\nFlags:\n%s", render.Flags(own, helpWidth))
	}
	if shared.HasFlags() {
		cmd.Printf("\nFlags of commands that change a cluster:\n%s", render.Flags(shared, helpWidth))
	}
	cmd.Print("\nSee \"kubectl garage options\" for -n, --context and kubectl's other flags.\n")
	return nil
}

func synopsis(cmd *cobra.Command) string { return strings.TrimSuffix(cmd.UseLine(), " [flags]") }

func listCommands(cmd *cobra.Command) {
	p, rest := &render.Printer{Out: cmd.OutOrStderr(), Width: helpWidth}, &cobra.Group{Title: "Commands:"}
	if len(cmd.Groups()) > 0 {
		rest.Title = "Others:"
	}
	for _, group := range append(cmd.Groups(), rest) {
		title := "\n" + group.Title + "\n"
		for _, child := range cmd.Commands() {
			if child.GroupID == group.ID && child.IsAvailableCommand() {
				cmd.Print(title)
				p.Item(render.Bold(fmt.Sprintf("  %-*s", child.NamePadding(), child.Name())), child.Short)
				title = ""
			}
		}
	}
}

// splitFlags keeps a procedure's own flags from being lost among those that all of them have.
func splitFlags(cmd *cobra.Command) (own, shared *pflag.FlagSet) {
	own, shared = pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	ofProcedures := []string{"backup-to", "confirm", "dry-run", "encrypt-to", "output", "plaintext", "timeout", "wait", "without-live-checks", "without-secrets", "yes"}
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "help":
		case cmd.Flags().Lookup("yes") != nil && slices.Contains(ofProcedures, flag.Name):
			shared.AddFlag(flag)
		default:
			own.AddFlag(flag)
		}
	})
	return own, shared
}

// misused reports whether an error is cobra's own objection to the arguments or the flags.
func misused(cmd *cobra.Command, err error) bool {
	objection := cmp.Or(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	return objection != nil && objection.Error() == err.Error()
}
