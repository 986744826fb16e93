package cmd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const volumeHelp = `A VOLUME is a size, or a list of size=, class=, claim= (an existing claim),
path= and read-only. Repeat --data for a node with several disks.`

// addTemplate adds the flags that describe a new node.
func addTemplate(cmd *cobra.Command) *node.Template {
	t, flags := &node.Template{}, cmd.Flags()
	flags.StringVar(&t.Zone, "zone", "", "the node's `ZONE` in the layout")
	flags.Func("data", "a data `VOLUME`, such as 500Gi,class=bulk-hdd", func(text string) error {
		volume, err := node.ParseVolume(text)
		t.Data = append(t.Data, volume)
		return err
	})
	flags.Func("metadata", "the metadata `VOLUME`; the operator's default is 10Gi", func(text string) error {
		volume, err := node.ParseVolume(text)
		t.Metadata = &volume
		return err
	})
	flags.Func("capacity", "its weight in the layout, as a `SIZE`; by default that of its data volumes", func(text string) (err error) {
		t.Capacity, err = node.ParseSize(text)
		return err
	})
	flags.Func("rpc-public-addr", "the `HOST:PORT` at which peers reach this node and no other", func(text string) error {
		t.RPCAddress = &text
		return nil
	})
	flags.StringArrayVar(&t.Tags, "tag", nil, "a `TAG` for its role; may be repeated")
	flags.StringToStringVar(&t.NodeSelector, "node-selector", nil, "run it on hosts with these labels, as `KEY=VALUE`")
	flags.StringVar(&t.External, "external", "", "the `HOST[:PORT]` of a Garage process that the operator does not run")
	flags.StringVar(&t.ID, "node-id", "", "the `ID` of an external node, or the one expected in an existing metadata claim")
	return t
}

func (a *app) addNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node NAME",
		Short: "Add a node to a Manual cluster and wait until it holds its role",
		Long: `Creates a GarageNode after checking what admission does not: the tier's policy,
the storage classes, leftover claims, the ID and the RPC address. With
--dry-run -o yaml it prints the manifest instead, for Git.

` + volumeHelp,
		Example: `  kubectl garage add node garage-storage-d --zone rack-d --data 500Gi,class=bulk-hdd --metadata 10Gi,class=fast-ssd
  kubectl garage add node garage-storage-d --like garage-storage-a --zone rack-d --dry-run -o yaml
  kubectl garage add node garage-gateway-a --zone rack-a --gateway`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	c, template := a.addChanging(cmd), addTemplate(cmd)
	cmd.Flags().BoolVar(&template.Gateway, "gateway", false, "a node that serves requests and holds no data")
	cluster := cmd.Flags().String("garage-cluster", "", "the GarageCluster's `NAME`, when the namespace has several")
	like := cmd.Flags().String("like", "", "copy this `NODE`, except its identity, claims and address")
	a.completeFlag(cmd, "garage-cluster", inspect.Clusters.Resource)
	a.completeFlag(cmd, "like", inspect.Nodes.Resource)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		add := &node.Add{Namespace: a.namespace(), Cluster: *cluster, Name: args[0], Like: *like, Template: *template}
		outcome, err := c.carryOut(cmd.Context(), add)
		if err != nil {
			return err
		}
		if c.options.DryRun == procedure.DryRunNone || !c.output.structured() {
			return cmp.Or(c.output.print(outcome), outcome.Err())
		}
		// Standard output is a manifest or nothing, since it may be on its way into Git.
		if outcome.Err() != nil {
			outcome.Text(a.printer(a.ErrOut))
			return outcome.Err()
		}
		return c.output.print(add.Manifest)
	}
	return cmd
}

func (a *app) drainNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node NAME",
		Short: "Move a node's data to the others, and with --delete remove it",
		Long: `Refuses unless the remaining nodes can hold the replication factor, the zones
and the data. It takes about 14 minutes plus the time to copy the data, and
running it again resumes it. A drained node locks its cluster until it is
deleted. A gateway has no data: --delete retires its role and removes it.`,
		Example:           "  kubectl garage drain node garage-storage-d --delete --dry-run\n  kubectl garage drain node garage-storage-d --delete",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Nodes.Collection),
	}
	c, flags := a.addChanging(cmd), cmd.Flags()
	remove := flags.Bool("delete", false, "delete the node once it is drained")
	cancel := flags.Bool("cancel", false, "withdraw the request, which is possible until the operator begins")
	abandon := flags.Bool("abandon", false, "delete a node that never joined, as when its Pod cannot start")
	cmd.MarkFlagsMutuallyExclusive("cancel", "delete")
	cmd.MarkFlagsMutuallyExclusive("cancel", "abandon")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *abandon {
			return c.run(cmd.Context(), &node.Abandon{Namespace: a.namespace(), Name: args[0]})
		}
		return c.run(cmd.Context(), &node.Drain{Namespace: a.namespace(), Name: args[0], Delete: *remove, Cancel: *cancel})
	}
	return cmd
}

func (a *app) replaceNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node OLD [NEW]",
		Short: "Put a new node in an old one's place, also when its disk is lost",
		Long: `Adds NEW, waits until it holds its role, then drains and deletes OLD. NEW is a
copy of OLD on new volumes, changed by the flags; it needs an RPC address of its
own if OLD has one. Use this for the Manual nodes that cycle node refuses.

With --lost, OLD's disk is gone for good and its data is rebuilt from the other
copies. Garage must show OLD down and every other node up, and OLD's name has to
be typed. NEW is OLD-new by default; an Auto cluster generates it.

` + volumeHelp,
		Example: `  kubectl garage replace node garage-storage-a garage-storage-d --rpc-public-addr d.example.net:3901
  kubectl garage replace node garage-storage-a garage-storage-d --data 2Ti,class=bulk-hdd
  kubectl garage replace node garage-storage-1 --lost`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeNames(inspect.Nodes.Collection),
	}
	c, template := a.addChanging(cmd), addTemplate(cmd)
	lost := cmd.Flags().Bool("lost", false, "OLD's disk is gone for good")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *lost:
			return c.run(cmd.Context(), &node.Lost{Namespace: a.namespace(), Old: args[0], New: optional(args[1:]), Template: *template})
		case len(args) == 1:
			return errors.New("name the new node too: replace node OLD NEW")
		}
		return c.run(cmd.Context(), &node.Replace{Namespace: a.namespace(), Old: args[0], New: args[1], Template: *template})
	}
	return cmd
}

func (a *app) scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale [CLUSTER]",
		Short: "Change how many storage nodes or gateways an Auto cluster has",
		Long: `Refuses to go below the replication factor or the room that the data needs, and
finds the leftover claims that would block a new node. It waits until the nodes
hold their roles or are gone; each storage node removed takes about 14 minutes
plus the time to copy its data. Running it again resumes it.`,
		Example:           "  kubectl garage scale --storage 4\n  kubectl garage scale garage --storage 3 --gateway 2 --dry-run",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	c, tiers := a.addChanging(cmd), []string{api.TierStorage, api.TierGateway}
	for _, tier := range tiers {
		cmd.Flags().Int(tier, 0, "the `NUMBER` of "+tier+" nodes")
	}
	cmd.MarkFlagsOneRequired(tiers...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scale := &node.Scale{Namespace: a.namespace(), Cluster: optional(args), Replicas: map[string]int{}}
		for _, tier := range tiers {
			if count, _ := cmd.Flags().GetInt(tier); count < 0 || count > node.MaxReplicas {
				return fmt.Errorf("--%s must be from 0 to %d", tier, node.MaxReplicas)
			} else if cmd.Flags().Changed(tier) {
				scale.Replicas[tier] = count
			}
		}
		return c.run(cmd.Context(), scale)
	}
	return cmd
}

func (a *app) suspendCommand() *cobra.Command {
	return parent("suspend", "Pause the operator for a cluster or a node",
		a.suspension(node.Suspend{}, "Pause the operator for a cluster and its nodes", `Pods keep serving and no data moves. Status freezes, spec edits wait, and
one-shot requests stay armed until the cluster is resumed.`, `  kubectl garage suspend cluster --reason "storage maintenance"`),
		a.suspension(node.Suspend{Node: true}, "Pause the operator for one node", `Its Pod keeps serving and no data moves. The cluster shows Degraded, so every
GarageBucket stops reconciling, and cycles, drains and rollouts wait.`, `  kubectl garage suspend node garage-storage-a --reason "new cables"`))
}

func (a *app) resumeOperatorCommand() *cobra.Command {
	return parent("resume", "Let the operator go on with a cluster or a node",
		a.suspension(node.Suspend{Resume: true}, "End a cluster's suspension", "The plan lists the armed requests that then take effect.", "  kubectl garage resume cluster"),
		a.suspension(node.Suspend{Resume: true, Node: true}, "End a node's suspension", "It waits until the operator has taken the node up again.", "  kubectl garage resume node garage-storage-a"))
}

func (a *app) suspension(p node.Suspend, short, long, example string) *cobra.Command {
	cmd := &cobra.Command{Use: "cluster [NAME]", Short: short, Long: long, Example: example,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeNames(inspect.Clusters.Collection)}
	if p.Node {
		cmd.Use, cmd.Args, cmd.ValidArgsFunction = "node NAME", cobra.ExactArgs(1), a.completeNames(inspect.Nodes.Collection)
	}
	c := a.addChanging(cmd)
	if !p.Resume {
		cmd.Flags().StringVar(&p.Reason, "reason", "", "the `TEXT` that status shows for the suspension")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p.Namespace, p.Name = a.namespace(), optional(args)
		return c.run(cmd.Context(), &p)
	}
	return cmd
}
