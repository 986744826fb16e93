package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
)

func (a *app) migrateConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [CLUSTER]",
		Short: "Move from a GARAGE_CONFIG_FILE override to the file that the operator renders",
		Long: `Compares the two files as "diff config" does, carries the differences over into
spec fields, removes the override, acknowledges the migration, follows the
rollout and removes the acknowledgement.

A difference that no field can carry stops it, unless --drop gives that key up.
One that endangers identity or data always stops it. Running it again resumes.`,
		Example: `  kubectl garage migrate config --legacy garage.toml --dry-run
  kubectl garage migrate config garage --legacy garage.toml --drop s3_web --yes`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	c, legacyFiles := a.addChanging(cmd), addLegacy(cmd)
	drop := cmd.Flags().StringSlice("drop", nil, "let the rendered value of these `KEYS` or tables take over")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, key := range *drop {
			if !diff.Known(key) {
				return fmt.Errorf("--drop: %q is no key or table of garage.toml; spell it as diff config does", key)
			}
		}
		legacy, err := a.readLegacy(*legacyFiles)
		if err != nil {
			return err
		}
		return c.run(cmd.Context(), &migrate.Config{Namespace: a.namespace(), Name: optional(args), Legacy: legacy, Drop: *drop})
	}
	return cmd
}

func (a *app) migrateEnvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "env [CLUSTER]",
		Short: "Remove unsafe envFrom sources and Admin, metrics and _FILE overrides",
		Long: `Operator v0.7.0 and later stop reconciling a cluster that has one of these, and
no annotation helps. This proves that each credential equals its typed Secret,
keeps the other variables of an envFrom under a safe prefix, removes the entries
and restarts the Pods one at a time, each once Garage has all its nodes.
Running it again resumes it.`,
		Example:           "  kubectl garage migrate env --dry-run\n  kubectl garage migrate env garage -n storage --yes",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	c := a.addChanging(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), &migrate.Env{Namespace: a.namespace(), Name: optional(args)})
	}
	return cmd
}
