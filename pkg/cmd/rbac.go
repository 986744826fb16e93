package cmd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/rights"
)

func (a *app) rbacCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rbac [--for COMMAND...]",
		Short: "Print the least Role and ClusterRole that commands need",
		Long: `Prints roles for one namespace, to apply and then bind. With no --for they cover
every command, which is close to an administrator's rights. A command that only
reads still gives a partial answer without the ClusterRole.`,
		Example: `  kubectl garage rbac --for status -n storage
  kubectl garage rbac --for 'cycle node,migrate rpc-secret' -n storage
  kubectl garage rbac --for status --live -A`,
	}
	flags, out := cmd.Flags(), a.addOutput(cmd)
	named := flags.StringSlice("for", nil, "the `COMMAND`s to cover; a parent such as migrate covers its own")
	live := flags.Bool("live", false, "add what --live needs")
	all := flags.BoolP("all-namespaces", "A", false, "put everything in the ClusterRole, as -A needs")
	name := flags.String("name", api.Plugin, "the roles' `NAME`")
	_ = cmd.RegisterFlagCompletionFunc("for", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return matching(slices.Sorted(maps.Keys(rights.Table())), prefix)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		grants, err := grantsFor(commandPaths(cmd.Root(), *named, args))
		if err != nil {
			return err
		}
		if *live {
			grants = append(grants, rights.Live()...)
		}
		namespace := a.namespace()
		if *all {
			namespace = ""
		}
		return out.print(grants.Roles(*name, namespace))
	}
	return cmd
}

// commandPaths reads --for status cycle node as two commands: a word continues the command
// before it when that has such a subcommand.
func commandPaths(root *cobra.Command, named, more []string) []string {
	paths := slices.Clone(named)
	for _, word := range more {
		if last := len(paths) - 1; last >= 0 {
			if _, rest, _ := root.Find(strings.Fields(paths[last] + " " + word)); len(rest) == 0 {
				paths[last] += " " + word
				continue
			}
		}
		paths = append(paths, word)
	}
	return paths
}

func grantsFor(paths []string) (grants rights.Grants, err error) {
	table := rights.Table()
	if len(paths) == 0 {
		paths = slices.Collect(maps.Keys(table))
	}
	for _, path := range paths {
		path = strings.Join(strings.Fields(path), " ")
		_, exact := table[path]
		found := false
		for command, own := range table {
			if command == path || (!exact && strings.HasPrefix(command, path+" ")) {
				grants, found = append(grants, own...), true
			}
		}
		if !found {
			return nil, fmt.Errorf("there is no command %q; see kubectl garage --help", path)
		}
	}
	return grants, nil
}
