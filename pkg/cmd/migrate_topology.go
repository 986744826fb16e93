package cmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// clusterMigration completes a command that runs a procedure on one cluster, and fills in that cluster.
func (a *app) clusterMigration(cmd *cobra.Command, p procedure.Procedure, namespace, name *string) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), a.completeNames(inspect.Clusters.Collection)
	c := a.addChanging(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		*namespace, *name = a.namespace(), optional(args)
		return c.run(cmd.Context(), p)
	}
	return cmd
}

// addVolumeFlags adds the flags that set a volume's size and class, leaving nil what is not given.
func (a *app) addVolumeFlags(cmd *cobra.Command, volume *api.Volume, sizeFlag, classFlag, what string) {
	cmd.Flags().Func(sizeFlag, "the new `SIZE` of "+what+", such as 20Gi", func(text string) error {
		size, err := api.ParseQuantity(text)
		if volume.Size = &size; err != nil || size.Value() < 1<<20 {
			return errors.New("it must be a size of 1Mi or more, such as 20Gi")
		}
		return nil
	})
	cmd.Flags().Func(classFlag, "the new storage `CLASS` of "+what, func(class string) error {
		volume.StorageClassName = &class
		return nil
	})
	a.completeFlag(cmd, classFlag, inspect.StorageClasses.Resource)
}

func (a *app) migrateStatefulSetCommand() *cobra.Command {
	p := &migrate.StatefulSet{}
	return a.clusterMigration(&cobra.Command{
		Use:   "statefulset [CLUSTER]",
		Short: "Hand the StatefulSet of operator v0.5 over to GarageNodes",
		Long: `Run this after upgrading the operator from v0.5. It shows LegacySTSMigrated,
labels Pods that the operator cannot find, scales a StatefulSet at zero back up,
or names the claim that is missing. Then it follows the hand-over and compares
the node IDs. The operator replaces all storage Pods at once, so S3 is down for
a while.`,
		Example: "  kubectl garage migrate statefulset --dry-run\n  kubectl garage migrate statefulset garage --confirm=garage",
	}, p, &p.Namespace, &p.Name)
}

func (a *app) migrateGatewayCommand() *cobra.Command {
	p := &migrate.Gateway{}
	return a.clusterMigration(&cobra.Command{
		Use:   "gateway [CLUSTER]",
		Short: "Replace an edge gateway by a gateway tier in its storage cluster",
		Long: `Deletes the edge while its Pods run, waits for its roles to leave the layout,
and gives its spec.gateway to the storage cluster. The gateways get new
identities. It refuses while any bucket or key refers to the edge, because the
operator would delete those too. CLUSTER is either of the two.`,
		Example: "  kubectl garage migrate gateway --dry-run\n  kubectl garage migrate gateway garage --confirm=garage-gateway",
	}, p, &p.Namespace, &p.Name)
}

func (a *app) migrateGatewayMetadataCommand() *cobra.Command {
	p := &migrate.GatewayMetadata{}
	cmd := a.clusterMigration(&cobra.Command{
		Use:   "gateway-metadata [EDGE]",
		Short: "Change the metadata volume of an edge gateway",
		Long: `Scales the edge to zero, retires its gateways' roles, changes
spec.gateway.metadata and scales it back up. The gateways get new identities,
and S3 through the edge is down in between. Run it again, with or without the
flags, to resume.`,
		Example: "  kubectl garage migrate gateway-metadata edge --size 2Gi --storage-class fast --confirm=edge",
	}, p, &p.Namespace, &p.Name)
	a.addVolumeFlags(cmd, &p.Volume, "size", "storage-class", "the volume")
	cmd.Flags().Func("type", "the new `TYPE` of the volume: PersistentVolumeClaim or EmptyDir", func(text string) error {
		if p.Volume.Type = text; text != inspect.Claims.Kind && text != api.VolumeEmptyDir {
			return fmt.Errorf("it must be %s or %s", inspect.Claims.Kind, api.VolumeEmptyDir)
		}
		return nil
	})
	return cmd
}

func (a *app) migrateLayoutPolicyCommand() *cobra.Command {
	p := &migrate.LayoutPolicy{}
	cmd := a.clusterMigration(&cobra.Command{
		Use:   "layout-policy [CLUSTER]",
		Short: "Go from the Auto layout policy to Manual, for good",
		Long: `Hands the GarageNodes that the operator generated over to you. They keep their
identities and claims, and no Pod restarts. There is no way back to Auto.`,
		Example: "  kubectl garage migrate layout-policy garage --storage-only --confirm=garage",
	}, p, &p.Namespace, &p.Name)
	cmd.Flags().BoolVar(&p.StorageOnly, "storage-only", false, "leave the gateways to the operator")
	return cmd
}

func (a *app) migrateReplicationFactorCommand() *cobra.Command {
	p := &migrate.ReplicationFactor{}
	cmd := a.clusterMigration(&cobra.Command{
		Use:   "replication-factor [CLUSTER] [--factor N | --abort | --clear]",
		Short: "Change the replication factor, or recover from a change that failed",
		Long: `Checks what admission does not, has the operator stop all storage and rebuild
the layout, compares the node IDs, and removes the operator's finished record,
which would block every later cycle and drain.

With no flag it finishes what has been begun. After a failed or dropped change
it goes back to the layout's factor where that is still admitted, and otherwise
runs the migration again.`,
		Example: "  kubectl garage migrate replication-factor garage --factor 3 --confirm=garage\n  kubectl garage migrate replication-factor garage --clear --yes",
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("factor") && (p.Factor < 1 || p.Factor > 7) {
				return errors.New("--factor must be from 1 to 7")
			}
			return nil
		},
	}, p, &p.Namespace, &p.Name)
	cmd.Flags().IntVar(&p.Factor, "factor", 0, "the new replication factor `N`; with --abort, the old one")
	cmd.Flags().BoolVar(&p.Abort, "abort", false, "stop a running change, and restore the old factor if no layout is deleted yet")
	cmd.Flags().BoolVar(&p.Clear, "clear", false, "only remove the record of a finished change")
	cmd.Flags().BoolVar(&p.Force, "force", false, "go ahead in the dangerous consistency mode, or with gateway roles awaiting removal")
	cmd.MarkFlagsMutuallyExclusive("clear", "abort")
	cmd.MarkFlagsMutuallyExclusive("clear", "factor")
	return cmd
}

func (a *app) migrateStorageCommand() *cobra.Command {
	p := &migrate.Storage{}
	cmd := a.clusterMigration(&cobra.Command{
		Use:   "storage [CLUSTER]",
		Short: "Grow the storage volumes in place, or show the route for another change",
		Long: `Grows the claims of every Auto storage node, those taken over from a legacy
StatefulSet included, sets the size in the spec and waits for the real capacity.
A smaller size or another class cannot be had in place: it refuses, and prints
the route that works. With no flag it compares the claims with the spec.`,
		Example: "  kubectl garage migrate storage garage --data-size 2Ti --yes",
	}, p, &p.Namespace, &p.Name)
	a.addVolumeFlags(cmd, &p.Data, "data-size", "data-class", "each data volume")
	a.addVolumeFlags(cmd, &p.Metadata, "metadata-size", "metadata-class", "each metadata volume")
	return cmd
}

func (a *app) migrateStoredVersionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stored-versions",
		Short: "Store every object in its current API version, and trim the CRDs' lists",
		Long: `A release that drops an API version cannot be installed while a CRD lists it in
status.storedVersions. This proves that conversion works, stores every object of
every namespace anew without changing it, compares the counts, and trims the
list.`,
		Example: "  kubectl garage migrate stored-versions --yes",
		Args:    cobra.NoArgs,
	}
	c := a.addChanging(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context(), &migrate.StoredVersions{}) }
	return cmd
}
