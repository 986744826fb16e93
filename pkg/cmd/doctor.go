package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/convert"
	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [CLUSTER]",
		Short: "Find trouble before it happens, in a cluster or in manifests",
		Long: `Runs the checks of status and those of versions, durability, buckets, keys and
leftovers. With no name it covers the whole namespace. It asks Garage itself
when your rights allow. A check that could not run is listed, not passed.

With -f it checks manifests and needs no cluster. Add --live, or --from, to see
them as they would be once applied: only then are storage classes, Secrets and
claims checked.

Exits 1 when there is an error finding, or with --strict a warning.`,
		Example: `  kubectl garage doctor -n storage
  kubectl garage doctor -A --strict
  kubectl garage doctor -f manifests/
  kubectl garage doctor -f new-node.yaml --live`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out := a.addReading(cmd).withAll().withLive(), a.addOutput(cmd)
	cmd.Flag("live").Usage = "ask Garage's Admin API, which is the default; with -f, lay the files over your cluster"
	strict := cmd.Flags().Bool("strict", false, "exit 1 on warnings too")
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "a manifest `FILE`, a folder to search, or - for standard input")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := r.doctorSource(*paths)
		if err != nil {
			return err
		}
		survey, err := inspect.TakeSurvey(cmd.Context(), source, r.scope())
		if err != nil {
			return err
		}
		clusters, err := survey.Subjects(optional(args))
		if err != nil && (!r.all || len(args) > 0) {
			return err
		}
		if survey.Manifests == nil {
			r.liveWith.Probe = survey.AskBlocks
			r.askGarage(cmd.Context(), slices.DeleteFunc(slices.Clone(clusters), (*inspect.Cluster).StandIn))
		}
		result := view.NewDoctor(survey, clusters)
		if err := out.print(result); err != nil || !result.Fails(*strict) {
			return err
		}
		return exit.Problem
	}
	return cmd
}

// preferLive asks Garage unless the user has said not to, or there is only a file.
func (r *reading) preferLive() {
	r.live = r.live || (r.from == "" && !r.cmd.Flags().Changed("live"))
}

func (r *reading) doctorSource(paths []string) (source inspect.Source, err error) {
	switch {
	case len(paths) == 0:
		r.preferLive()
		return r.source()
	case r.all:
		return nil, errors.New("-f checks the namespaces that the manifests name, so it does not go with -A")
	case r.from == input.Stdin && slices.Contains(paths, input.Stdin):
		return nil, errors.New("-f and --from cannot both read standard input")
	}
	manifests, err := r.readManifests(paths)
	if err == nil && (r.live || r.from != "") {
		manifests.Base, err = r.source()
	}
	return manifests, err
}

// readManifests reads older API versions as the server would convert them.
func (a *app) readManifests(paths []string) (*inspect.Manifests, error) {
	files, err := convert.All(paths, a.In)
	if err != nil {
		return nil, err
	}
	manifests := &inspect.Manifests{Namespace: a.namespace()}
	for _, file := range files {
		// A folder may also hold templates and other things that are not YAML.
		err := input.Documents([]byte(file.Text), manifests.Add)
		if err != nil && (slices.Contains(paths, file.Path) || len(files) == 1 || strings.Contains(file.Text, api.Group)) {
			return nil, fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
	}
	return manifests, nil
}
