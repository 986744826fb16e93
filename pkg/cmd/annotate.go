package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/request"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) annotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "annotate [NAME[=VALUE] [CLUSTER|BUCKET]]",
		Short: "List the operator's requests, send a rare one, or withdraw one",
		Long: `With no argument, lists every request annotation and the command that sends it.
A request that has a command of its own is not sent from here, but one that is
armed can be withdrawn.`,
		Example: `  kubectl garage annotate
  kubectl garage annotate trigger-snapshot --withdraw
  kubectl garage annotate force-layout-apply edge`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeRequests,
	}
	c := a.addChanging(cmd)
	withdraw := cmd.Flags().Bool("withdraw", false, "remove the request instead")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && *withdraw {
			return errors.New("name the request to withdraw; kubectl garage status shows those that are armed")
		} else if len(args) == 0 {
			return c.output.print(view.NewCatalogue())
		}
		name, text, valued := strings.Cut(args[0], "=")
		target := request.Target{Namespace: a.namespace(), Name: optional(args[1:])}
		found := requestNamed(name)
		switch {
		case found == nil:
			return fmt.Errorf("the operator takes no request named %q; kubectl garage annotate lists them", name)
		case *withdraw && valued:
			return errors.New("--withdraw takes the request's name with no value")
		case *withdraw && found.Kind == api.KindBucket && target.Name == "":
			return fmt.Errorf("name the bucket: kubectl garage annotate %s BUCKET --withdraw", found.Name)
		case *withdraw:
			return c.run(cmd.Context(), &request.Withdraw{Target: target, Request: found})
		}
		// Whatever its value, a request that has its own command is refused in favour of that.
		value, err := found.Normalize(text)
		if err != nil && found.Generic() {
			return err
		}
		return c.run(cmd.Context(), &request.Set{Target: target, Request: found, Value: value})
	}
	return cmd
}

// requestNamed prefers the cluster's where two kinds share a name.
func requestNamed(name string) *annotate.Request {
	for _, kind := range []string{api.KindCluster, api.KindBucket, api.KindNode} {
		if found := annotate.Find(kind, name); found != nil {
			return found
		}
	}
	return nil
}

func (a *app) completeRequests(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		name, _, _ := strings.Cut(args[0], "=")
		if found := requestNamed(name); found != nil && found.Kind == api.KindBucket {
			return a.completeNames(inspect.Buckets.Collection)(cmd, args[1:], prefix)
		}
		return a.completeNames(inspect.Clusters.Collection)(cmd, args[1:], prefix)
	}
	withdraw, _ := cmd.Flags().GetBool("withdraw")
	var names []string
	for _, r := range annotate.Catalogue() {
		if r.Generic() || (withdraw && r.Withdrawable()) {
			names = append(names, cobra.CompletionWithDesc(r.Name, r.Effect))
		}
	}
	slices.Sort(names)
	return matching(names, prefix)
}
