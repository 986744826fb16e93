// Package cmd is the command line: flags, help and completion. It decides nothing.
package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// Run executes one command line and returns its exit code.
func Run(ctx context.Context, version string, args []string, streams genericiooptions.IOStreams) int {
	root := New(version, args, streams)
	cmd, err := root.ExecuteContextC(ctx)
	code, unprinted := exit.Of(err)
	if unprinted {
		p := &render.Printer{Out: streams.ErrOut, Aim: aimOf(root.PersistentFlags()), Width: terminalWidth(streams.ErrOut)}
		prefix := "error: "
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			p.Advice(prefix, line)
			prefix = "  "
		}
		if p.Aim = nil; misused(cmd, err) {
			p.Line("usage: %s", synopsis(cmd))
		}
	}
	return int(code)
}

// New returns the root command, set to run args.
func New(version string, args []string, streams genericiooptions.IOStreams) *cobra.Command {
	root := parent("garage", "Look after Garage clusters run by garage-operator")
	root.Long = `Tells the truth about a Garage cluster, and turns each of garage-operator's
runbooks into one checked command that resumes when run again.

Exit codes: 0 fine or done, 1 a problem was found, 2 could not run,
3 refused with nothing changed, 4 still in progress.`
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl garage"}
	root.SilenceUsage, root.SilenceErrors, root.DisableAutoGenTag = true, true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetUsageFunc(usage)
	root.SetArgs(append([]string{}, args...))
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	a := newApp(root, version, args, streams)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Look",
		a.statusCommand(),
		a.doctorCommand(),
		a.whatIfCommand(),
		a.nodesCommand(),
		a.withLayoutRequests(a.layoutCommand()),
		a.conditionsCommand(),
		a.configCommand(),
	)
	group("Daily",
		a.bucketCommand(),
		a.keyCommand(),
		a.logsCommand(),
		a.garageCLICommand(),
	)
	group("Requests",
		a.snapshotCommand(),
		a.repairCommand(),
		a.scrubCommand(),
		a.blocksCommand(),
		a.connectCommand(),
		a.rolloutCommand(),
		a.annotateCommand(),
	)
	group("Nodes",
		parent("add", "Add a node", a.addNodeCommand()),
		parent("cycle", "Replace a node with a fresh copy of itself", a.cycleNodeCommand()),
		parent("replace", "Replace a node with another, or one whose disk is lost", a.replaceNodeCommand()),
		parent("drain", "Move the data off a node or a whole site", a.drainNodeCommand(), a.drainClusterCommand()),
		a.scaleCommand(),
		a.suspendCommand(),
		a.resumeOperatorCommand(),
	)
	group("Backup",
		a.backupCommand(),
		a.verifyCommand(),
		a.restoreCommand(),
		a.reportCommand(),
	)
	group("Upgrade",
		parent("upgrade", "Check and complete an upgrade of the operator", a.upgradeCheckCommand(), a.upgradeCRDsCommand()),
		parent("diff", "Compare two things by what they mean", a.diffConfigCommand()),
		a.convertCommand(),
		parent("migrate", "Carry out one of the operator's migrations",
			a.migrateRPCSecretCommand(),
			a.migrateConfigCommand(),
			a.migrateEnvCommand(),
			a.migrateStatefulSetCommand(),
			a.migrateGatewayCommand(),
			a.migrateGatewayMetadataCommand(),
			a.migrateLayoutPolicyCommand(),
			a.migrateReplicationFactorCommand(),
			a.migrateStorageCommand(),
			a.migrateStoredVersionsCommand(),
		),
	)
	root.AddCommand(
		a.versionCommand(),
		a.rbacCommand(),
		a.completionCommand(),
		optionsCommand(root),
	)
	return root
}

// parent is a command that only holds others. A missing or unknown one is a usage error, not help.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && len(cmd.SuggestionsFor(args[0])) > 0:
			return fmt.Errorf("unknown command %q; did you mean %s %s?", args[0], cmd.CommandPath(), cmd.SuggestionsFor(args[0])[0])
		case len(args) > 0 && cmd.HasParent():
			cmd.PrintErr(cmd.UsageString(), "\n")
			return fmt.Errorf("unknown command %q", args[0])
		case len(args) > 0:
			return fmt.Errorf("unknown command %q; see %s --help", args[0], cmd.CommandPath())
		case !cmd.HasParent():
			return cmd.Help()
		}
		cmd.PrintErr(cmd.UsageString())
		return exit.CannotRun
	}
	cmd.AddCommand(children...)
	return cmd
}
