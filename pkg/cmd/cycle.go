package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
)

func (a *app) cycleNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node NAME",
		Short: "Replace a storage node with a copy of itself on new volumes",
		Long: `Adds NAME-cycle, moves the data to it and removes NAME, so the store never has
fewer copies. Every precondition is checked first, including those that
admission skips. It takes about 15 minutes plus the time to copy the data.
Running it again resumes it.`,
		Example:           "  kubectl garage cycle node garage-storage-1 --dry-run\n  kubectl garage cycle node garage-storage-1 --yes",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Nodes.Collection),
	}
	c := a.addChanging(cmd)
	cancel := cmd.Flags().Bool("cancel", false, "withdraw the cycle, which is possible until the node starts to drain")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), &node.Cycle{Namespace: a.namespace(), Name: args[0], Cancel: *cancel})
	}
	return cmd
}
