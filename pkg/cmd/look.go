package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "nodes [CLUSTER]",
		Short:             "List nodes with their full Garage IDs, Pods and claims",
		Long:              "Lists which identity lives on which claims. The ID of an edge gateway is known\nonly to Garage, so it takes --live.",
		Example:           "  kubectl garage nodes -n storage\n  kubectl garage nodes -A -o json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := a.addReading(cmd).withAll().withLive(), a.addOutput(cmd, "wide")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, clusters, err := r.clusters(cmd.Context(), optional(args), inspect.Workloads()...)
		if err != nil {
			return err
		}
		r.warnOfGaps(s, memberCollections()...)
		return cmp.Or(out.print(view.NewNodes(clusters)), r.liveFailure(clusters))
	}
	return cmd
}

func (a *app) layoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "layout [CLUSTER]",
		Short:             "Show the layout's roles and history",
		Long:              "Shows the roles and versions as the operator last saw them. With --live they are\nGarage's own, with the trackers and the staged changes.",
		Example:           "  kubectl garage layout -n storage --live",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := a.addReading(cmd).withLive(), a.addOutput(cmd, "wide")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, clusters, err := r.clusters(cmd.Context(), optional(args), inspect.Workloads()...)
		if err != nil {
			return err
		}
		r.warnOfGaps(s, memberCollections()...)
		return cmp.Or(out.print(view.NewLayout(clusters[0])), r.liveFailure(clusters))
	}
	return cmd
}

func (a *app) conditionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "conditions [KIND/NAME]",
		Short: "List conditions, judged as good or bad and marked when stale",
		Long: `True is good for some of the operator's conditions and bad for others, and many
outlive their truth. KIND is cluster, node, bucket or key. With no argument,
the conditions of all four are listed.`,
		Example:           "  kubectl garage conditions cluster/garage\n  kubectl garage conditions -A --type QuorumAtRisk",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeObjects,
	}
	r, out := a.addReading(cmd).withAll().withLive(), a.addOutput(cmd, "wide")
	conditionType := cmd.Flags().String("type", "", "only conditions of this `TYPE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		object, needed := "", garageKinds()
		if len(args) > 0 {
			word, name, _ := strings.Cut(args[0], "/")
			kind := kindNamed(word)
			if kind == nil || name == "" {
				return fmt.Errorf("%q is not KIND/NAME; KIND is cluster, node, bucket or key", args[0])
			}
			object, needed = kind.Object(name), []*inspect.Collection{kind}
		}
		s, err := r.snapshot(cmd.Context(), append(inspect.Workloads(), needed...)...)
		if err != nil {
			return err
		}
		r.askGarage(cmd.Context(), s.Clusters())
		result := view.NewConditions(s, object, *conditionType)
		if object != "" && !slices.Contains(result.Objects(), object) {
			others := slices.DeleteFunc(result.Objects(), func(o string) bool { return !strings.HasPrefix(o, needed[0].Object("")) })
			return cmp.Or(s.Unread(needed[0]), fmt.Errorf("no %s %s; it has %s", object, s.Place(r.scope()), cmp.Or(render.Names(others), "none")))
		}
		r.warnOfGaps(s, append(needed, inspect.Pods.Collection)...)
		return cmp.Or(out.print(result), r.liveFailure(s.Clusters()))
	}
	return cmd
}

func garageKinds() []*inspect.Collection {
	return []*inspect.Collection{inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Buckets.Collection, inspect.Keys.Collection}
}

// kindNamed understands kubectl's spellings and our short ones: garagenodes, GarageNode, gn, node.
func kindNamed(word string) *inspect.Collection {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, kind := range garageKinds() {
		if short := shortKind(kind); word == "g"+short[:1] || strings.TrimSuffix(strings.TrimPrefix(word, "garage"), "s") == short {
			return kind
		}
	}
	return nil
}

func shortKind(kind *inspect.Collection) string {
	return strings.TrimPrefix(strings.ToLower(kind.Kind), "garage")
}
