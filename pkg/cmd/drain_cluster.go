package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
)

func (a *app) drainClusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster [NAME]",
		Short: "Move all of a site's data to the other sites of its federation",
		Long: `Removes every role of this cluster from the shared layout, and waits until the
cluster is safe to delete. It needs spec.deletionPolicy: Drain, and takes the
cluster's name typed. Running it again resumes it. Deleting the cluster, which
is left to you, also deletes its buckets and keys, for all sites.`,
		Example:           "  kubectl garage drain cluster garage --dry-run",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	c := a.addChanging(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), &node.DrainSite{Namespace: a.namespace(), Name: optional(args)})
	}
	return cmd
}
