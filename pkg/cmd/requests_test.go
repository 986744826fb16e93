package cmd_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

func setAnnotation(st *testenv.State, kind, name, key string, value any) {
	st.Patch(kind, name, jsonOf(map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: value}}}))
}

func armCluster(st *testenv.State, key string, value any) {
	setAnnotation(st, api.KindCluster, "garage", key, value)
}

func clusterRequest(st *testenv.State, key string) string {
	return st.Get(api.KindCluster, "garage").GetAnnotations()[key]
}

func recordOperation(st *testenv.State, operation, failure string) {
	// The real operator's results are a pass apart, so no two have the same time.
	at := time.Now()
	if last, err := time.Parse(time.RFC3339, textAt(st.Get(api.KindCluster, "garage"), "status.lastOperation.triggeredAt")); err == nil && at.Sub(last) < time.Second {
		at = last.Add(time.Second)
	}
	st.PatchStatus(api.KindCluster, "garage", fmt.Sprintf(`status: {lastOperation: {type: %q, succeeded: %v, error: %q, triggeredAt: %q}}`,
		operation, failure == "", failure, at.UTC().Format(time.RFC3339)))
}

func nothingArmed(t *testing.T, st *testenv.State) {
	t.Helper()
	for _, kind := range []string{api.KindCluster, api.KindBucket} {
		for _, o := range st.List(kind) {
			for _, armed := range annotate.Armed(kind, o.GetAnnotations()) {
				t.Errorf("%s is still armed on %s", armed.Name, o.GetName())
			}
		}
	}
}

func inRollout(_ *testing.T, st *testenv.State) {
	st.PatchStatus(api.KindCluster, "garage", `status: {storageRollout: {garageNodeName: garage-storage-1, garageNodeUid: u, garageNodeId: "`+strings.Repeat("a", 64)+
		`", workloadUid: w, previousPodUid: p, desiredPodSpecHash: s, desiredConfigHash: c}}`)
}

// serves is an operator that carries out a request and then removes it.
func serves(key string, carryOut func(st *testenv.State, value string)) func(*testing.T, *testenv.State) {
	return func(_ *testing.T, st *testenv.State) {
		if value := clusterRequest(st, key); value != "" {
			carryOut(st, value)
			armCluster(st, key, nil)
		}
	}
}

// recorded is the scenario of a request of which the operator keeps a record.
func recorded(line, key, value, operation, says string) scenario {
	args := append(strings.Fields(line), "--yes")
	return scenario{
		name: line, recording: "healthy", args: args, repeats: true, says: []string{says},
		operator: serves(key, func(st *testenv.State, given string) {
			if given == value {
				recordOperation(st, operation, "")
			}
		}),
		check: func(t *testing.T, st *testenv.State) {
			if got := textAt(st.Get(api.KindCluster, "garage"), "status.lastOperation.type"); got != operation {
				t.Errorf("the last operation is %q", got)
			}
			nothingArmed(t, st)
		},
	}
}

func scrub(command string) scenario {
	return recorded("scrub "+command, annotate.ScrubCommand, command, "Scrub:"+command, "told to "+command+" its scrub")
}

var repairScenario = recorded("repair block-refs", annotate.TriggerRepair, "BlockRefs", "Repair:BlockRefs", "BlockRefs repair was started")

var _ = register(repairScenario, scrub("start"), scrub("pause"), scrub("resume"), scrub("cancel"),
	recorded("snapshot", annotate.TriggerSnapshot, api.True, "Snapshot", "every node has made a snapshot"),
	recorded("blocks retry", annotate.RetryBlockResync, api.True, "RetryBlockResync:3", "retries were started: 3"))

var _ = register(scenario{
	name: "bucket cleanup-uploads", recording: "healthy", args: []string{"bucket", "cleanup-uploads", "photos", "--older-than", "7d", "--yes"}, repeats: true, traceless: true,
	prepare: func(_ *testing.T, st *testenv.State) {
		setAnnotation(st, api.KindBucket, "photos", annotate.CleanupMPUOlderThan, "1ms")
	},
	operator: func(_ *testing.T, st *testenv.State) {
		if annotations := st.Get(api.KindBucket, "photos").GetAnnotations(); annotations[annotate.CleanupMPU] != "" {
			st.Patch(api.KindBucket, "photos", `metadata: {annotations: {cleaned: `+annotations[annotate.CleanupMPUOlderThan]+`, `+
				annotate.CleanupMPU+`: null, `+annotate.CleanupMPUOlderThan+`: null}}`)
		}
	},
	check: func(t *testing.T, st *testenv.State) {
		if got := st.Get(api.KindBucket, "photos").GetAnnotations()["cleaned"]; got != "168h" {
			t.Errorf("the operator was given the age %q", got)
		}
		nothingArmed(t, st)
	},
}, scenario{
	name: "rollout recover", recording: "healthy", args: []string{"rollout", "recover", "--yes"}, repeats: true, prepare: inRollout, says: []string{"the retry was started"},
	operator: func(_ *testing.T, st *testenv.State) {
		c := st.Get(api.KindCluster, "garage")
		if nonce := c.GetAnnotations()[annotate.RecoverStorageRollout]; nonce != textAt(c, "status.storageRollout.recoveryRequest") {
			st.PatchStatus(api.KindCluster, "garage", `status: {storageRollout: {recoveryRequest: "`+nonce+`"}}`)
		}
	},
	check: func(t *testing.T, st *testenv.State) {
		if textAt(st.Get(api.KindCluster, "garage"), "status.storageRollout.recoveryRequest") == "" {
			t.Error("the operator took up no retry")
		}
	},
}, scenario{
	name: "annotate", recording: "healthy", args: []string{"annotate", "force-delete-unrevoked-operator-tokens", "--confirm=garage"}, says: []string{"every GarageBucket and GarageKey"},
	check: func(t *testing.T, st *testenv.State) {
		if clusterRequest(st, annotate.ForceDeleteUnrevokedOperatorTokens) != api.True {
			t.Error("the request is not set")
		}
	},
}, scenario{
	name: "drain cluster", recording: "healthy", args: []string{"drain", "cluster", "--confirm=garage", "--without-live-checks"}, says: []string{"safe to delete", "every GarageBucket"},
	prepare: func(_ *testing.T, st *testenv.State) {
		st.Patch(api.KindCluster, "garage", `spec: {deletionPolicy: Drain, layoutManagement: {drain: {unverifiedPeersPolicy: AssumeConsistent}},
  remoteClusters: [{name: b, zone: b, connection: {adminApiEndpoint: "http://b.example"}}]}`)
		settle(st)
		for name, cluster := range map[string]string{"own-token": "garage", "other-token": "other"} {
			st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: ` + name + `, labels: {` + api.LabelOperatorToken + `: "true", ` + api.LabelCluster + `: ` + cluster + `}}}`)
		}
	},
	// Like the real one, it is locked out until its own token is gone.
	operator: func(_ *testing.T, st *testenv.State) {
		switch c := st.Get(api.KindCluster, "garage"); {
		case c.GetAnnotations()[annotate.Drain] == "" || textAt(c, "status.storageDrain.completedAt") != "":
		case textAt(c, "status.storageDrain.actor.uid") == "":
			st.PatchStatus(api.KindCluster, "garage", `status: {phase: Failed, conditions: [`+condition(api.Ready, "False", api.ReasonReconcileFailed, api.MsgTokenRejected)+`],
  storageDrain: {actor: {apiVersion: v, kind: GarageCluster, namespace: ns, name: garage, uid: "`+string(c.GetUID())+`"}, transactionId: t, targetHash: h, startedAt: "2026-01-01T00:00:00Z",
    errorCount: 0, layoutVersion: 0, queueLength: 0, requiresEmptyQueue: false, removedStorageNodeIds: [], roleRemovalNodeIds: []}}`)
		case st.Get("Secret", "own-token") == nil:
			st.PatchStatus(api.KindCluster, "garage", `status: {storageDrain: {completedAt: "2026-01-01T00:20:00Z"}}`)
		}
	},
	check: func(t *testing.T, st *testenv.State) {
		if textAt(st.Get(api.KindCluster, "garage"), "status.storageDrain.completedAt") == "" || st.Get("Secret", "other-token") == nil {
			t.Error("want the drain complete, and the other cluster's token untouched")
		}
	},
}, scenario{
	name: "annotate --withdraw", recording: "healthy", args: []string{"annotate", "skip-dead-nodes", "--withdraw", "--yes"}, check: nothingArmed,
	prepare: func(_ *testing.T, st *testenv.State) {
		armCluster(st, annotate.SkipDeadNodes, "false")
		armCluster(st, annotate.AllowMissingData, api.True)
	},
})

func TestRequestsThatWouldNotRunNowAreRefused(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	type attempt struct {
		line string
		code int
		says string
	}
	for _, test := range []struct {
		recording, change string
		attempts          []attempt
	}{
		{"pod-down", "", []attempt{
			{"snapshot", 3, "the Pod of garage-storage-2"},
			{"layout skip-dead-nodes --without-live-checks", 3, "the Pod of garage-storage-2"},
			{"bucket cleanup-uploads photos", 3, "the Pod of garage-storage-2"},
		}},
		{"drain-prepared", "", []attempt{{"snapshot", 3, "already armed, and is held up"}, {"scrub start", 3, "locks the cluster"}}},
		{"edge", "", []attempt{{"snapshot handle", 3, "management handle"}, {"snapshot", 2, "several GarageClusters"}, {"repair tables --garage-cluster handle", 3, "management handle"}}},
		{"healthy", `spec: {maintenance: {suspended: true}}`, []attempt{{"blocks retry", 3, "resume cluster garage"}}},
		{"healthy", `spec: {admin: null}`, []attempt{{"snapshot", 3, "no Admin token"}}},
		{"healthy", `metadata: {annotations: {` + annotate.TriggerRepair + `: Tables}}`, []attempt{
			{"snapshot", 3, "annotate trigger-repair garage --withdraw"},
			{"repair blocks", 3, "armed with another value"},
		}},
		{"healthy", "", []attempt{
			{"repair scrub", 2, "scrub start"},
			{"repair everything", 2, "not one of Tables"},
			{"blocks purge " + hash[1:], 2, "64 hex digits"},
			{"blocks purge " + hash, 3, "which objects use the blocks"},
			{"blocks purge " + hash + " --without-live-checks", 3, "--confirm=garage"},
			{"layout revert --without-live-checks", 3, "--confirm=garage"},
			{"layout skip-dead-nodes --allow-missing-data --without-live-checks", 3, "--confirm=garage"},
			{"connect garage.example:3901", 2, "not ID@HOST:PORT"},
			{"bucket cleanup-uploads photos --older-than 0s", 2, "at least 1s"},
			{"bucket cleanup-uploads fotos", 2, "backups, photos"},
			{"rollout recover", 0, "nothing to do"},
			{"snapshot --dry-run", 0, "nothing was changed"},
			{"annotate purge-blocks=" + hash, 3, "kubectl garage blocks purge"},
			{"annotate garage.rajsingh.info/cycle garage-storage-0", 3, "kubectl garage cycle node"},
			{"annotate drain garage-storage-0", 3, "kubectl garage drain node"},
			{"annotate drain garage-storage-0 --withdraw", 3, "kubectl garage drain node"},
			{"annotate purge-cluster-layout --withdraw", 3, "migrate replication-factor"},
			{"annotate drain", 3, "kubectl garage drain cluster"},
			{"drain cluster --without-live-checks", 3, "add storage on another site first"},
			{"annotate force-layout-apply", 3, "gateway-only"},
			{"annotate force-layout-apply=false", 2, "--withdraw"},
			{"annotate force-delete-unrevoked-operator-tokens", 3, "--confirm=garage"},
			{"annotate verify-redundancy=1", 3, "does not know the request"},
			{"annotate node-local-out-of-service=pool/worker-a", 3, "no member on worker-a"},
			{"annotate consul-credential-rotation-ready=abc", 3, "asks for is none"},
			{"annotate pause-reconcile", 2, "no request named"},
			{"annotate trigger-snapshot --withdraw", 0, "nothing to do"},
		}},
	} {
		t.Run(test.recording, func(t *testing.T) {
			t.Parallel()
			st := testenv.Load(t, test.recording)
			if test.change != "" {
				st.Patch(api.KindCluster, "garage", test.change)
			}
			kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if isWrite(r) {
					t.Errorf("it wrote to %s", r.URL)
				}
				server.ServeHTTP(w, r)
			})
			for _, a := range test.attempts {
				run(t, kubeconfig, append(strings.Fields(a.line), "--yes", "--timeout=20s")...).exits(a.code, a.says)
			}
		})
	}
}

func TestARequestGetsItsOwnResultAndIsNotLeftArmed(t *testing.T) {
	t.Parallel()
	st, args := repairScenario.load(t)
	sent := func(more ...string) *running {
		command := start(t, st.Kubeconfig, "", append(args, more...)...)
		await(t, &command.stderr, "waiting for the operator")
		return command
	}
	recordOperation(st, "Repair:BlockRefs", "")

	command := sent()
	command.interrupt()
	(<-command.done).exits(4, "was withdrawn").lacks("Done")
	nothingArmed(t, st)

	command = sent()
	armCluster(st, annotate.TriggerRepair, nil)
	(<-command.done).exits(1, "is unknown")

	command = sent()
	recordOperation(st, "Repair:Tables", "someone else's")
	recordOperation(st, "Repair:BlockRefs", "node 12ab is unreachable")
	(<-command.done).exits(1, "node 12ab is unreachable", "was withdrawn").lacks("someone else's")
	nothingArmed(t, st)

	run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0, "still armed", "annotate trigger-repair garage --withdraw")
}

func TestARequestOutwaitsTheOperatorsLayoutLock(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	revert := []string{"layout", "revert", "--confirm=garage", "--without-live-checks"}
	busy := api.MsgLayoutPending + ": " + api.MsgLayoutLocked + " storage/garage"
	heldUp := func(command *running) *running {
		await(t, &command.stderr, "waiting for the operator")
		recordOperation(st, "RevertLayout", busy)
		await(t, &command.stderr, "another reconciler")
		return command
	}

	command := heldUp(start(t, st.Kubeconfig, "", revert...))
	command.interrupt()
	(<-command.done).exits(4, "was withdrawn")
	nothingArmed(t, st)

	// The record outlives its request, and says nothing about another.
	run(t, st.Kubeconfig, "snapshot", "--yes", "--wait=false").exits(0, "waiting for the operator").lacks("another reconciler")
	armCluster(st, annotate.TriggerSnapshot, nil)

	recordOperation(st, "Snapshot", "")
	command = heldUp(start(t, st.Kubeconfig, "", revert...))
	recordOperation(st, "RevertLayout", "")
	armCluster(st, annotate.RevertLayout, nil)
	(<-command.done).exits(0, "were discarded")
}

func TestSkipDeadNodesDisarmsAForgottenAllowMissingData(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	armCluster(st, annotate.AllowMissingData, api.True)
	run(t, st.Kubeconfig, "layout", "skip-dead-nodes", "--yes", "--without-live-checks", "--wait=false").exits(0, "Withdraw the allow-missing-data")
	if clusterRequest(st, annotate.SkipDeadNodes) != api.True || clusterRequest(st, annotate.AllowMissingData) != "" {
		t.Errorf("annotations: %v", st.Get(api.KindCluster, "garage").GetAnnotations())
	}
}

func TestRequestsOfNewerOperators(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	c := st.Get(api.KindCluster, "garage")
	if err := unstructured.SetNestedSlice(c.Object, []any{
		map[string]any{"type": api.FullyReplicated, "status": "Unknown", "reason": "NotVerified", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"},
		map[string]any{"type": api.Ready, "status": "False", "reason": "ReconcileFailed", "lastTransitionTime": "2026-01-01T00:00:00Z",
			"message": "then set annotation " + annotate.ConsulCredentialRotationReady + "=4f2a"},
	}, "status", "conditions"); err != nil {
		t.Fatal(err)
	}
	if _, err := st.Resource(api.KindCluster).UpdateStatus(t.Context(), c, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	run(t, st.Kubeconfig, "annotate", "verify-redundancy=2026-01", "--yes").exits(0, "is set")
	run(t, st.Kubeconfig, "annotate", "verify-redundancy=2026-01", "--yes").exits(0, "nothing to do")
	run(t, st.Kubeconfig, "annotate", "consul-credential-rotation-ready=4f2b", "--yes").exits(3, "asks for is 4f2a")
	run(t, st.Kubeconfig, "annotate", "consul-credential-rotation-ready=4f2a", "--yes").exits(0, "is set")
}

func TestTheCatalogueIsListedAndCompleted(t *testing.T) {
	t.Parallel()
	listing := run(t, "", "annotate").exits(0)
	for _, request := range annotate.Catalogue() {
		listing.exits(0, request.Name, request.Command)
	}
	run(t, "", "__complete", "annotate", "force-").exits(0, "force-layout-apply").lacks("trigger-snapshot")
	run(t, "", "__complete", "repair", "block").exits(0, "blockrefs").lacks("tables")
}

func TestBlocksListAsksGarage(t *testing.T) {
	t.Parallel()
	ns, g := testenv.NewNamespace(t), testenv.StartGarage(t, 2)
	ns.Create(`{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {admin-token: ` + g.Token + `}}`)
	ns.Create(`{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, metadata: {name: handle}, spec: {connectTo: {adminApiEndpoint: "` +
		g.AdminURL + `", adminTokenSecretRef: {name: token, key: admin-token}}}}`)
	run(t, ns.Kubeconfig, "blocks", "list").exits(2, "--dial-endpoint")
	run(t, ns.Kubeconfig, "blocks", "list", "--dial-endpoint").exits(0, "No block is in error on the 2 nodes").lacks(g.Token)
	g.Nodes[1].Stop()
	run(t, ns.Kubeconfig, "blocks", "list", "--dial-endpoint").exits(2, "No answer from "+api.ShortID(g.Nodes[1].ID))
}
