package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
)

func (a *app) migrateRPCSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rpc-secret [CLUSTER]",
		Short: "Move a GARAGE_RPC_SECRET override into spec.network.rpcSecretRef",
		Long: `Operator v0.7.0 and later stop reconciling a cluster that sets
GARAGE_RPC_SECRET. This finds every copy, proves that they agree, stages the
same value in a Secret, waits for the operator's proof, removes the entries and
follows the rollout. The secret never changes and is never printed. Running it
again resumes it.`,
		Example:           "  kubectl garage migrate rpc-secret --dry-run\n  kubectl garage migrate rpc-secret garage -n storage --yes",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	c := a.addChanging(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), &migrate.RPCSecret{Namespace: a.namespace(), Name: optional(args)})
	}
	return cmd
}
