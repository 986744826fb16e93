package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
)

func (a *app) migrateConfigCommand() *cobra.Command {
	p := &migrate.Config{}
	cmd := a.clusterMigration(&cobra.Command{
		Use:   "config [CLUSTER]",
		Short: "Move from a GARAGE_CONFIG_FILE override to the file that the operator renders",
		Long: `Compares the two files as "diff config" does, carries the differences over into
spec fields, removes the override, acknowledges the migration, follows the
rollout and removes the acknowledgement.

A difference that no field can carry stops it, unless --drop gives that key up.
One that endangers identity or data always stops it. Running it again resumes.`,
		Example: `  kubectl garage migrate config --legacy garage.toml --dry-run
  kubectl garage migrate config garage --legacy garage.toml --drop s3_web --yes`,
	}, p, &p.Namespace, &p.Name)
	legacyFiles, drop := addLegacy(cmd), cmd.Flags().StringSlice("drop", nil, "let the rendered value of these `KEYS` or tables take over")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		for _, key := range *drop {
			if !diff.Known(key) {
				return fmt.Errorf("--drop: %q is no key or table of garage.toml; spell it as diff config does", key)
			}
		}
		p.Drop = *drop
		p.Legacy, err = a.readLegacy(*legacyFiles)
		return err
	}
	return cmd
}

func (a *app) migrateEnvCommand() *cobra.Command {
	p := &migrate.Env{}
	return a.clusterMigration(&cobra.Command{
		Use:   "env [CLUSTER]",
		Short: "Remove unsafe envFrom sources and Admin, metrics and _FILE overrides",
		Long: `Operator v0.7.0 and later stop reconciling a cluster that has one of these, and
no annotation helps. This proves that each credential equals its typed Secret,
keeps the other variables of an envFrom under a safe prefix, removes the entries
and restarts the Pods one at a time, each once Garage has all its nodes.
Running it again resumes it.`,
		Example: "  kubectl garage migrate env --dry-run\n  kubectl garage migrate env garage -n storage --yes",
	}, p, &p.Namespace, &p.Name)
}

func (a *app) migrateRPCSecretCommand() *cobra.Command {
	p := &migrate.RPCSecret{}
	return a.clusterMigration(&cobra.Command{
		Use:   "rpc-secret [CLUSTER]",
		Short: "Move a GARAGE_RPC_SECRET override into spec.network.rpcSecretRef",
		Long: `Operator v0.7.0 and later stop reconciling a cluster that sets
GARAGE_RPC_SECRET. This finds every copy, proves that they agree, stages the
same value in a Secret, waits for the operator's proof, removes the entries and
follows the rollout. The secret never changes and is never printed. Running it
again resumes it.`,
		Example: "  kubectl garage migrate rpc-secret --dry-run\n  kubectl garage migrate rpc-secret garage -n storage --yes",
	}, p, &p.Namespace, &p.Name)
}
