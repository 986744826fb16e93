package cmd

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Show the versions of the plugin, the operator and Garage", Args: cobra.NoArgs}
	r, out := a.addReading(cmd).withAll(), a.addOutput(cmd)
	client := cmd.Flags().Bool("client", false, "only the plugin's version; needs no cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result := view.NewVersion(a.version)
		if *client {
			return out.print(result)
		}
		s, err := r.snapshot(cmd.Context(), inspect.Workloads()...)
		if err == nil {
			result.Add(s)
		}
		return cmp.Or(out.print(result), err)
	}
	return cmd
}
