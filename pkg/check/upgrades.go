package check

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

const upgradeCheck = "kubectl garage upgrade check"

// upgradeChecks come first: where one trips, dead Pods and failed nodes are its effects.
func upgradeChecks() []Check {
	return []Check{
		{"factor-dropped", Error, "The spec asks for a replication factor that the layout does not have, and no migration is running. Each Pod that restarts will crash.", factorDropped},
		{"sts-failed", Error, "The operator cannot hand the legacy StatefulSet over to GarageNodes.", legacyFailed},
		{"sts-blocked", Error, "Pods made by operator v0.5 lack the cluster label, so a newer operator stops before it migrates them.", legacyUnlabelled},
		{"envfrom-blocked", Error, "An envFrom source could set a reserved variable, so the operator has stopped reconciling.",
			blockedBy(inspect.OverrideEnvFrom, "env", "an envFrom source that could set a reserved variable")},
		{"credential-blocked", Error, "A variable overrides the Admin token, the metrics token or a _FILE path, so the operator has stopped reconciling.",
			blockedBy(inspect.OverrideCredential, "env", "a variable that overrides a Garage credential")},
		{"config-blocked", Error, "GARAGE_CONFIG_FILE is overridden, so the operator has stopped reconciling.",
			blockedBy(inspect.OverrideConfig, "config", "the reserved variable "+inspect.EnvConfigFile)},
		{"rpc-mismatch", Error, "The RPC secret that the Pods use differs from the one in spec.network.rpcSecretRef.", rpcMismatch},
		{"rpc-proof-ready", Warning, "The operator has verified the staged RPC secret and waits for the overrides to be removed. Its phase Failed is that proof.", rpcProof},
		{"rpc-blocked", Error, "GARAGE_RPC_SECRET is overridden, so the operator has stopped reconciling.",
			blockedBy(inspect.OverrideRPC, "rpc-secret", "the reserved variable "+inspect.EnvRPCSecret)},
		{"reserved-env", Warning, "A spec sets a variable that operator v0.7.0 and later reserve. They will stop reconciling the cluster.", reservedEnv},
	}
}

func factorDropped(s *Subject) {
	if !s.FactorDropped() {
		return
	}
	record := s.Status.FactorMigration
	what := "the last migration ended at factor " + strconv.Itoa(record.ToFactor) + " and its record made the operator drop the new request"
	if record.Phase == api.PhaseFailed {
		what = "the migration to it failed (" + record.Message + ")"
	}
	s.Report(s.Object(), s.Command("migrate", "replication-factor"),
		"the spec asks for replication factor %d, but %s. A Pod that restarts crashes on the mismatch, and the rollout cannot end", s.Factor(), what)
}

// failure is the error that ended the operator's last pass over the present spec, or empty.
func (s *Subject) failure() string {
	if ready := s.Current(api.Ready); ready.False() && ready.Reason == api.ReasonReconcileFailed {
		return inspect.OperatorSays(ready)
	}
	return ""
}

func legacyFailed(s *Subject) {
	migrated := s.Status.Conditions.Get(api.LegacySTSMigrated)
	_, cause, failed := strings.Cut(s.failure(), api.MsgLegacySTS)
	if !failed || migrated.True() {
		return
	}
	if api.Mentions(cause, api.MsgLegacyAtZero) {
		// The operator's own message also offers deleting the claims, which destroys the data.
		cause = " it is scaled to 0 while its claims still hold the data. Scale it back up; do not delete the claims"
	}
	s.Report(inspect.StatefulSets.Object(s.Name), s.Command("migrate", "statefulset"), "the legacy StatefulSet %s cannot be migrated:%s", s.Name, cause)
}

func legacyUnlabelled(s *Subject) {
	var unlabelled []string
	for _, pod := range s.UnlabelledPods() {
		unlabelled = append(unlabelled, pod.Name)
	}
	if len(unlabelled) > 0 && api.Mentions(s.failure(), api.MsgFirstSnapshot) {
		s.Report(s.Object(), s.Command("migrate", "statefulset"),
			"the migration of the legacy StatefulSet cannot start: its Pods (%s) lack the label %s, so the operator does not find them", render.Names(unlabelled), api.LabelCluster)
	}
}

// blockedBy needs the objects to bear the operator out, because its message outlives the block.
func blockedBy(class inspect.OverrideClass, migration, what string) func(*Subject) {
	return func(s *Subject) {
		if !s.Gated() || s.Found("rpc-mismatch", "rpc-proof-ready") {
			return
		}
		overrides := s.Overrides().Of(class)
		released := false
		switch class {
		case inspect.OverrideConfig:
			released = len(overrides.InSpecs()) == 0 && s.Annotations[annotate.AcknowledgeLegacyConfigMigration] == api.True
		case inspect.OverrideRPC:
			staged := s.Annotations[annotate.MigrateLegacyRPCSecret] == api.True && s.Spec.Network.RPCSecretRef != nil
			objected := api.Mentions(s.failure(), api.MsgMigrationBlocked) && !api.Mentions(s.failure(), api.MsgRPCUnstaged)
			released = s.Spec.Network.RPCSecretRef != nil && (staged || len(overrides.InSpecs()) == 0) && !objected
		}
		if len(overrides) > 0 && !released {
			s.Report(s.Object(), s.Command("migrate", migration), "the operator has stopped reconciling because of %s, in %s. Its nodes, buckets and keys show Failed or Pending for that reason alone",
				what, render.Names(overrides.Holders(s.Cluster)))
		}
	}
}

func rpcMismatch(s *Subject) {
	if message := s.failure(); api.Mentions(message, api.MsgRPCMismatch) && s.Spec.Network.RPCSecretRef != nil {
		fingerprints := append(regexp.MustCompile(`\b[0-9a-f]{64}\b`).FindAllString(message, 2), render.Unknown, render.Unknown)
		s.Report(s.Object(), s.Command("migrate", "rpc-secret"),
			"the operator has stopped reconciling: the %s override has fingerprint %s, but the referenced Secret %s holds another value (%s)",
			inspect.EnvRPCSecret, api.ShortID(fingerprints[0]), s.Spec.Network.RPCSecretRef.Name, api.ShortID(fingerprints[1]))
	}
}

func rpcProof(s *Subject) {
	left := s.Overrides().Of(inspect.OverrideRPC).InSpecs()
	if api.Mentions(s.failure(), api.MsgRPCProof) && len(left) > 0 && s.Annotations[annotate.MigrateLegacyRPCSecret] == api.True {
		s.Report(s.Object(), s.Command("migrate", "rpc-secret"),
			"the operator has verified the staged RPC secret; its phase Failed is that proof, not a fault. It waits for %s to be removed from %s",
			inspect.EnvRPCSecret, render.Names(left.Holders(s.Cluster)))
	}
}

func reservedEnv(s *Subject) {
	if overrides := s.Overrides().InSpecs(); len(overrides) > 0 && !s.Gated() {
		name := overrides[0].Env.Name
		if name == "" {
			name = "an envFrom source with no safe prefix"
		}
		s.Report(s.Object(), upgradeCheck,
			"%s is set in %s; operator v0.7.0 and later stop reconciling the cluster until it is migrated", name, render.Names(overrides.Holders(s.Cluster)))
	}
}
