package cmd

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
	"github.com/kubectl-garage/kubectl-garage/pkg/whatif"
)

func (a *app) whatIfCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "what-if [CLUSTER]",
		Short: "Say whether reads and writes survive an outage or a node change",
		Long: `Works out what happens when nodes go down, on top of those that are down now,
and what capacity is usable after nodes are removed or added. It stages nothing.
It uses Garage's own layout when your rights allow. A zone is one of Garage's,
or a topology zone of Kubernetes' Nodes.

Exits 0 only when it is safe, 1 when it is not or may not be, and 2 when it
cannot tell, so it can guard a kubectl drain.`,
		Example: `  kubectl garage what-if -A --down host=worker-a && kubectl drain worker-a
  kubectl garage what-if --down zone=rack-a --down node=garage-storage-2
  kubectl garage what-if --remove garage-storage-d --add rack-c:2Ti`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := a.addReading(cmd).withAll().withLive(), a.addOutput(cmd)
	cmd.Flag("live").Usage = "ask Garage's Admin API, which is the default"
	down := cmd.Flags().StringSlice("down", nil, "what goes down: `node=NAME`, zone=NAME or host=NAME")
	remove := cmd.Flags().StringSlice("remove", nil, "a `NODE` to take out of the layout, by name or Garage ID")
	add := cmd.Flags().StringSlice("add", nil, "a storage node to add, as `ZONE:CAPACITY`")
	a.completeFlag(cmd, "remove", inspect.Nodes.Resource)
	_ = cmd.RegisterFlagCompletionFunc("down", a.completeTargets)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		scenario, err := whatif.Parse(*down, *remove, *add)
		if err != nil {
			return err
		}
		if scenario.Changes() && r.all && len(args) == 0 {
			return errors.New("--remove and --add are about one store, so they do not go with -A")
		}
		needed := inspect.Workloads()
		if scenario.NeedsHosts() {
			needed = append(needed, inspect.Hosts.Collection)
		}
		r.preferLive()
		s, err := r.snapshot(cmd.Context(), needed...)
		if err != nil {
			return err
		}
		clusters := s.Clusters()
		if len(args) > 0 || (len(clusters) == 0 && !r.all) {
			if clusters, err = r.pick(s, optional(args)); err != nil {
				return err
			}
		}
		if len(scenario.Remove) > 0 && len(inspect.Stores(clusters)) == 1 {
			r.liveWith.Probe = inspect.Weigh(&scenario.Stored)
		}
		r.askGarage(cmd.Context(), scenario.Concerns(clusters))
		result, err := whatif.Ask(s, clusters, scenario)
		if err == nil {
			err = out.print(result)
		}
		switch {
		case err != nil || result.Answer == quorum.Yes:
			return err
		case result.Answer == quorum.Unknown:
			return exit.CannotRun
		}
		return exit.Problem
	}
	return cmd
}

func (a *app) completeTargets(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	kind, _, named := strings.Cut(prefix, "=")
	if !named {
		words, directive := matching([]string{whatif.Node + "=", whatif.Zone + "=", whatif.Host + "="}, prefix)
		return words, directive | cobra.ShellCompDirectiveNoSpace
	}
	var words []string
	if collection := map[string]*inspect.Collection{whatif.Node: inspect.Nodes.Collection, whatif.Host: inspect.Hosts.Collection}[kind]; collection != nil {
		for _, name := range a.names(cmd, collection.Resource) {
			words = append(words, kind+"="+name)
		}
	}
	return matching(words, prefix)
}
