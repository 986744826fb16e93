package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/request"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) blocksCommand() *cobra.Command {
	retry := a.requesting(&cobra.Command{
		Use:               "retry [HASH...]",
		Short:             "Try blocks in error again now",
		Long:              "A node waits ever longer between its tries to fetch a block. This ends the wait,\nfor the blocks named or else for all.",
		Example:           "  kubectl garage blocks retry --yes",
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(target request.Target, args []string) (procedure.Procedure, error) {
		return request.RetryBlocks(target, args)
	})
	purge := a.requesting(&cobra.Command{
		Use:   "purge HASH...",
		Short: "Delete every object that uses a lost block",
		Long: `Lists the objects that use the blocks, and deletes them whole and for good once
the cluster's name is typed. It is for blocks of which no copy is left.`,
		Example:           "  kubectl garage blocks purge \"$HASH\" --dry-run\n  kubectl garage blocks purge \"$HASH\" --confirm=garage",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(target request.Target, args []string) (procedure.Procedure, error) {
		return request.PurgeBlocks(target, args)
	})
	return parent("blocks", "List, retry or purge the blocks that nodes cannot fetch", a.blocksListCommand(), retry, purge)
}

func (a *app) blocksListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [CLUSTER]",
		Short: "List the blocks in error on any node",
		Long: `Asks Garage's Admin API, through a port-forward. Exits 1 when a block is in
error, and 2 when none is but some node did not answer.`,
		Example:           "  kubectl garage blocks list -n storage",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := &reading{app: a, cmd: cmd}, a.addOutput(cmd)
	dialEndpoint := cmd.Flags().Bool("dial-endpoint", false, "send a handle's Admin token to the URL in its spec")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, clusters, err := r.clusters(cmd.Context(), optional(args), memberCollections()...)
		if err != nil {
			return err
		}
		server, _ := a.server() // it has just been read from
		var answers *admin.ByNode[[]admin.BlockError]
		_, err = server.Reach(cmd.Context(), clusters[0], *dialEndpoint, func(ctx context.Context, garage *admin.Client) (err error) {
			answers, err = garage.BlockErrors(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot ask the Garage of %s: %w", clusters[0].Name, err)
		}
		result := view.NewBlocks(clusters[0], answers)
		switch err := out.print(result); {
		case err == nil && len(result.Blocks) > 0:
			return exit.Problem
		case err == nil && len(result.Silent) > 0:
			return exit.CannotRun
		default:
			return err
		}
	}
	return cmd
}
