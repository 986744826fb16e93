package cmd

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

const newManifestsUsage = "the new release's manifests: a `FILE`, a folder to search, or - for standard input; may be repeated"

func (a *app) upgradeCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f NEW-MANIFESTS]",
		Short: "Say where an operator upgrade stands, what will block it and what to run",
		Long: `Classifies the installation as done, not started, in need of a CRD fix, mixed
or unknown, from the operator's Pods, the CRDs, their stored versions and a real
read through the conversion webhook. Then lists what blocks each cluster, the
migrations it needs in order, and whether a rollback is still possible.

It looks at every namespace unless -n names one. With -f it compares the CRDs
exactly, and checks GarageCluster manifests for updates that combine changes.`,
		Example: "  kubectl garage upgrade check\n  kubectl garage upgrade check -f install.yaml\n  kubectl garage upgrade check -f clusters/ --garage-image garage:v2.3.0",
		Args:    cobra.NoArgs,
	}
	r, out := a.addReading(cmd), a.addOutput(cmd)
	files := cmd.Flags().StringArrayP("filename", "f", nil, newManifestsUsage)
	image := cmd.Flags().String("garage-image", "", "also check a move of every cluster to this Garage `IMAGE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := a.newManifests(*files)
		if err != nil {
			return err
		}
		source, err := r.source()
		if err != nil {
			return err
		}
		question := upgrade.Question{Target: target, GarageImage: *image, Namespace: *a.config.Namespace}
		reads := upgrade.ClusterReads()
		if *image != "" { // for their lifecycle rules
			reads = append(reads, inspect.Buckets.Collection)
		}
		// Clusters that cannot be listed are one of the states to name, so they are read apart.
		var wave sync.WaitGroup
		var s *inspect.Snapshot
		var unread error
		wave.Go(func() {
			s, unread = inspect.Read(cmd.Context(), source, inspect.ListAll(*a.config.Namespace, reads...)...)
		})
		in, err := upgrade.Read(cmd.Context(), source, target)
		if wave.Wait(); err != nil {
			return err
		}
		report := upgrade.Check(in, s, unread, question)
		return cmp.Or(out.print(report), report.Err())
	}
	return cmd
}

func (a *app) upgradeCRDsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crds -f NEW-MANIFESTS",
		Short: "Apply a release's CRDs safely, and repair broken conversion",
		Long: `Applies the CRDs in the manifests server-side, after a dry run of them all. A
conversion webhook that works is kept with its CA; a broken one is pointed at
the operator. Conversion is never turned off while an older version is served or
stored. Afterwards it checks that every kind reads, that no count has dropped
and that the operator logs no kind or conversion error.

It does nothing when the upgrade is done, and stops when the state is mixed or
unknown.`,
		Example: "  kubectl garage upgrade crds -f install.yaml --dry-run\n  kubectl garage upgrade crds -f install.yaml --yes",
		Args:    cobra.NoArgs,
	}
	c, p := a.addChanging(cmd), &upgrade.Apply{}
	files := cmd.Flags().StringArrayP("filename", "f", nil, newManifestsUsage)
	_ = cmd.MarkFlagRequired("filename")
	cmd.Flags().BoolVar(&p.AllowNotStarted, "allow-not-started", false, "apply the CRDs although the old operator still runs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if p.Target, err = a.newManifests(*files); err != nil {
			return err
		}
		return c.run(cmd.Context(), p)
	}
	return cmd
}

// newManifests returns nil when no file is named.
func (a *app) newManifests(names []string) (*upgrade.Manifests, error) {
	if len(names) == 0 {
		return nil, nil
	}
	manifests := &upgrade.Manifests{}
	add := func(name string) error {
		file, err := input.Open(name, a.In)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		text, err := input.Text(file)
		if err == nil {
			err = input.Documents(text, manifests.Add)
		}
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", name, err)
		}
		return nil
	}
	for _, name := range names {
		if err := input.Walk(name, add); err != nil {
			return nil, err
		}
	}
	return manifests, manifests.Empty()
}
