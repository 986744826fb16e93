package cmd

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/request"
)

// The operator runs a request within a minute or not at all, so none is left armed for good by default.
const requestTimeout = 5 * time.Minute

// requesting completes a command that sends a request. Its cluster is its argument, when that is
// all it takes, and otherwise --garage-cluster.
func (a *app) requesting(cmd *cobra.Command, build func(target request.Target, args []string) (procedure.Procedure, error)) *cobra.Command {
	c := a.addRequesting(cmd)
	var cluster func(args []string) string
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction, cluster = cobra.MaximumNArgs(1), a.completeNames(inspect.Clusters.Collection), optional
	} else {
		name := cmd.Flags().String("garage-cluster", "", "the GarageCluster's `NAME`, when the namespace has several")
		a.completeFlag(cmd, "garage-cluster", inspect.Clusters.Resource)
		cluster = func([]string) string { return *name }
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := build(request.Target{Namespace: a.namespace(), Name: cluster(args)}, args)
		if err != nil {
			return err
		}
		return c.run(cmd.Context(), p)
	}
	return cmd
}

func (a *app) addRequesting(cmd *cobra.Command) *changing {
	c, timeout := a.addChanging(cmd), cmd.Flags().Lookup("timeout")
	c.options.Timeout = requestTimeout
	timeout.DefValue, timeout.Usage = requestTimeout.String(), "withdraw the request after this long and exit 4; 0 waits for good"
	return c
}

func choicesOf(key string) []string {
	return slices.Clone(annotate.Find(api.KindCluster, key).Value.Choices)
}

func (a *app) snapshotCommand() *cobra.Command {
	return a.requesting(&cobra.Command{
		Use:     "snapshot [CLUSTER]",
		Short:   "Snapshot the metadata of every node",
		Long:    "Each node, on every site, saves a copy of its metadata database locally and\nkeeps the last two snapshots. No object is copied.",
		Example: "  kubectl garage snapshot -n storage --yes",
	}, func(target request.Target, _ []string) (procedure.Procedure, error) {
		return request.Snapshot(target), nil
	})
}

func (a *app) repairCommand() *cobra.Command {
	types := choicesOf(annotate.TriggerRepair)
	return a.requesting(&cobra.Command{
		Use:   "repair TYPE",
		Short: "Start one of Garage's repairs on every node",
		Long: "Starts the repair, which then runs in the background. TYPE, in any case, is\none of:\n\n  " +
			strings.Join(types, "\n  "),
		Example: "  kubectl garage repair tables\n  kubectl garage repair block-refs --garage-cluster garage --yes",
		Args:    cobra.ExactArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return matching(nil, "")
			}
			return matching(strings.Fields(strings.ToLower(strings.Join(types, " "))), prefix)
		},
	}, func(target request.Target, args []string) (procedure.Procedure, error) {
		return request.Repair(target, args[0])
	})
}

func (a *app) scrubCommand() *cobra.Command {
	cmd := parent("scrub", "Control the check of every stored block against its hash")
	for _, verb := range choicesOf(annotate.ScrubCommand) {
		cmd.AddCommand(a.requesting(&cobra.Command{
			Use:     verb + " [CLUSTER]",
			Short:   "Tell every node to " + verb + " its scrub",
			Example: "  kubectl garage scrub " + verb + " -n storage",
		}, func(target request.Target, _ []string) (procedure.Procedure, error) {
			return request.Scrub(target, verb)
		}))
	}
	return cmd
}

func (a *app) connectCommand() *cobra.Command {
	return a.requesting(&cobra.Command{
		Use:   "connect ID@HOST:PORT...",
		Short: "Connect a cluster to other Garage nodes",
		Long: `Has the cluster dial the nodes, then asks Garage whether they are up, because
the operator reports nothing either way. ID is a full Garage ID, as "nodes"
prints it. This gives no node a role.`,
		Example:           `  kubectl garage connect "$ID@garage.site-b.example:3901"`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(target request.Target, args []string) (procedure.Procedure, error) {
		return request.Connect(target, args)
	})
}

// withLayoutRequests adds the commands that change the layout to the one that shows it.
func (a *app) withLayoutRequests(layout *cobra.Command) *cobra.Command {
	revert := a.requesting(&cobra.Command{
		Use:     "revert [CLUSTER]",
		Short:   "Discard the staged layout changes",
		Long:    "Shows what is staged, by anyone on any site, and discards it once the cluster's\nname is typed. It undoes nothing that has been applied.",
		Example: "  kubectl garage layout revert --dry-run\n  kubectl garage layout revert --confirm=garage",
	}, func(target request.Target, _ []string) (procedure.Procedure, error) {
		return request.RevertLayout(target), nil
	})

	var allowMissingData bool
	skip := a.requesting(&cobra.Command{
		Use:   "skip-dead-nodes [CLUSTER]",
		Short: "Let a layout change go on without the nodes that are down",
		Long: `Acknowledges the current layout for every node that is down, on all sites. Use
it only for nodes that will not come back. It shows which nodes those are, and
checks the effect afterwards.`,
		Example: "  kubectl garage layout skip-dead-nodes --dry-run",
	}, func(target request.Target, _ []string) (procedure.Procedure, error) {
		return request.SkipDeadNodes(target, allowMissingData), nil
	})
	skip.Flags().BoolVar(&allowMissingData, "allow-missing-data", false, "also mark every node as synced, which can lose data")
	layout.AddCommand(revert, skip)
	return layout
}

func (a *app) rolloutCommand() *cobra.Command {
	recoverCommand := a.requesting(&cobra.Command{
		Use:   "recover [CLUSTER]",
		Short: "Retry a rollout that is stuck on one Pod",
		Long: `Has the operator render the workload again and replace the Pod if it differs.
Use it after putting right something outside the spec; a corrected spec is taken
up without it.`,
		Example: "  kubectl garage rollout recover -n storage",
	}, func(target request.Target, _ []string) (procedure.Procedure, error) {
		return &request.RecoverRollout{Target: target}, nil
	})
	recoverCommand.Flags().Lookup("timeout").Usage = "stop waiting after this long and exit 4; 0 waits for good"
	return parent("rollout", "Help the replacement of Pods along", recoverCommand)
}

func (a *app) cleanupUploadsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "cleanup-uploads BUCKET",
		Short:             "Delete a bucket's old unfinished multipart uploads",
		Long:              "Unfinished uploads take up space and appear in no listing of objects. BUCKET is\nthe name of the GarageBucket.",
		Example:           "  kubectl garage bucket cleanup-uploads photos --older-than 7d",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Buckets.Collection),
	}
	c := a.addRequesting(cmd)
	olderThan := cmd.Flags().String("older-than", "24h", "spare uploads younger than this `AGE`, such as 7d or 90m")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := request.CleanupUploads(request.Target{Namespace: a.namespace(), Name: args[0]}, *olderThan)
		if err != nil {
			return err
		}
		return c.run(cmd.Context(), p)
	}
	return cmd
}
