package cmd_test

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/migrate"
)

const (
	rpcSecret      = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	rpcFingerprint = "4884fdaafea47c29fea7159d0daddd9c085d6200e1359e85bb81736af6b7c837"
)

func rpcOverridesInSpecs(st *testenv.State) bool {
	specs := ""
	for _, o := range append(st.List("GarageNode"), st.List("GarageCluster")...) {
		specs += jsonOf(o.Object["spec"])
	}
	return strings.Contains(specs, "GARAGE_RPC_SECRET")
}

// rpcOperator gives its proof only for the right value, and then replaces the Pods.
func rpcOperator(t *testing.T, st *testenv.State) {
	cluster := st.Get("GarageCluster", "garage")
	name := textAt(cluster, "spec.network.rpcSecretRef.name")
	switch overridden, proved := rpcOverridesInSpecs(st), strings.Contains(jsonOf(cluster.Object["status"]), api.MsgRPCProof); {
	case cluster.GetAnnotations()[annotate.MigrateLegacyRPCSecret] == "" || secretText(st, name, "rpc-secret") != rpcSecret:
	case overridden && !proved:
		st.PatchStatus("GarageCluster", "garage", `status: {conditions: [`+condition("Ready", "False", api.ReasonReconcileFailed,
			api.MsgMigrationWaiting+": "+api.MsgRPCProof+" against "+st.Name+"/"+name+":rpc-secret (fingerprint "+rpcFingerprint+")")+`]}`)
	case !overridden && !proved:
		t.Fatal("the overrides were removed before the proof")
	case !overridden:
		st.Patch("GarageCluster", "garage", jsonOf(map[string]any{"metadata": map[string]any{"annotations": map[string]any{
			annotate.MigrateLegacyRPCSecret: nil, api.AnnotationRPCFingerprint: rpcFingerprint}}}))
		for _, node := range st.List("GarageNode") {
			st.Delete("Pod", node.GetName()+"-0")
			startPod(st, node.GetName(), textAt(&node, "status.nodeId"))
		}
		settle(st)
	}
}

func rpcMigrated(t *testing.T, st *testenv.State) {
	cluster := st.Get("GarageCluster", "garage")
	if rpcOverridesInSpecs(st) || secretText(st, textAt(cluster, "spec.network.rpcSecretRef.name"), "rpc-secret") != rpcSecret {
		t.Errorf("the secret has not moved: %s", jsonOf(cluster.Object["spec"]))
	}
	if !strings.Contains(jsonOf(cluster.Object["spec"]), "MALLOC_MMAP_THRESHOLD_") {
		t.Error("another variable was removed")
	}
	noMemos(t, st)
}

var rpcScenario = scenario{
	name: "migrate rpc-secret", recording: "rpc-blocked", args: []string{"migrate", "rpc-secret", "--yes"},
	operator: rpcOperator, check: rpcMigrated, says: []string{"from secret/garage-rpc\n", "5d642b11", "KEPT"},
}

var _ = register(rpcScenario, scenario{
	name: "migrate rpc-secret over the user's Secret", recording: "rpc-mismatch", args: []string{"migrate", "rpc-secret", "--confirm=garage"},
	operator: rpcOperator, says: []string{"kept in secret/garage-rpc-replaced"},
	check: func(t *testing.T, st *testenv.State) {
		rpcMigrated(t, st)
		if !strings.HasPrefix(secretText(st, "garage-rpc-replaced", "rpc-secret"), "fedcba") {
			t.Error("the user's value was not kept")
		}
	},
})

func TestMigrateRPCSecretTakesTheAdmittedRoute(t *testing.T) {
	t.Parallel()
	st, args := rpcScenario.load(t)
	generated := secretText(st, "garage-rpc-secret", "rpc-secret")
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("rpcSecretRef")) && !bytes.Contains(body, []byte(`"garage-rpc-secret"`)) {
			fail(w, http.StatusForbidden, "admission webhook denied the request: RPC identity source is immutable")
			return
		}
		server.ServeHTTP(w, r)
	})
	before := versions(st)
	run(t, kubeconfig, "migrate", "rpc-secret", "--dry-run").exits(0, "refuses the documented staging", "cannot be undone").lacks(rpcSecret)
	run(t, kubeconfig, "migrate", "rpc-secret").exits(3, "--yes")
	if versions(st) != before {
		t.Fatal("something was written without consent")
	}
	rpcScenario.play(t, st, start(t, kubeconfig, "", append(args, "-o", "json")...)).exits(0, rpcFingerprint).
		lacks(rpcSecret, generated, base64.StdEncoding.EncodeToString([]byte(rpcSecret)))
	rpcMigrated(t, st)
	if secretText(st, "garage-rpc-secret-replaced", "rpc-secret") != generated || st.Get("Secret", "garage-rpc-secret-replaced").GetLabels()[migrate.LabelReplaces] != "garage" {
		t.Error("the generated value was not kept in a labelled Secret")
	}
	before = versions(st)
	if run(t, kubeconfig, args...).exits(0, "nothing to migrate"); versions(st) != before {
		t.Error("a run with nothing to do wrote something")
	}
}

func TestAGatewayWithNoClaimNeedNotKeepItsIdentity(t *testing.T) {
	t.Parallel()
	st, args := rpcScenario.load(t)
	generateNode(st, "garage-gateway-0", strings.Repeat("a", 64), "gateway: true")
	editPod(t, st, "garage-gateway-0-0", `[{op: add, path: /spec/containers/0/env, value: [{name: GARAGE_RPC_SECRET, value: "`+rpcSecret+`"}]}]`)
	restarted := scenario{operator: func(t *testing.T, st *testenv.State) {
		if !rpcOverridesInSpecs(st) && holds(st, "GarageNode", "garage-gateway-0", "aaaaaaaa") {
			st.PatchStatus("GarageNode", "garage-gateway-0", `status: {nodeId: `+strings.Repeat("b", 64)+`}`)
		}
		rpcOperator(t, st)
	}}
	restarted.play(t, st, start(t, st.Kubeconfig, "", args...)).exits(0, "KEPT").lacks("aaaaaaaa")
}

func TestMigrateRPCSecretRefusals(t *testing.T) {
	override := func(value string) func(*testenv.State) {
		return func(st *testenv.State) {
			st.Patch("GarageNode", "garage-storage-1", `spec: {env: [{name: GARAGE_RPC_SECRET, value: "`+value+`"}]}`)
		}
	}
	for says, change := range map[string]func(*testenv.State){
		"the RPC secrets disagree": override(strings.Repeat("ab", 32)),
		"is not 64 hex digits":     override(" " + rpcSecret),
		"no Garage Pod is running": func(st *testenv.State) {
			for _, pod := range st.List("Pod") {
				st.Delete("Pod", pod.GetName())
			}
		},
		"migrate env": func(st *testenv.State) {
			st.Patch("GarageNode", "garage-storage-1", `spec: {envFrom: [{secretRef: {name: x}}]}`)
		},
		"is suspended": func(st *testenv.State) { st.Patch("GarageCluster", "garage", `spec: {maintenance: {suspended: true}}`) },
		"not this cluster's to change": func(st *testenv.State) {
			st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: garage-rpc}, stringData: {rpc-secret: other}}`)
		},
		"--confirm=garage": func(st *testenv.State) {
			st.Patch("GarageCluster", "garage", `spec: {network: {rpcSecretRef: {name: garage-admin-token, key: admin-token}}}`)
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			st, args := rpcScenario.load(t)
			change(st)
			before := versions(st)
			if run(t, st.Kubeconfig, args...).exits(3, says, "Nothing was changed").lacks(rpcSecret); versions(st) != before {
				t.Error("something was written")
			}
		})
	}
}

func TestProcedureChecksRightsFirst(t *testing.T) {
	t.Parallel()
	st, args := rpcScenario.load(t)
	before := versions(st)
	user := st.User([]rbacv1.PolicyRule{garageRule("list", "watch"),
		{APIGroups: []string{api.Group}, Resources: []string{"garageclusters"}, Verbs: []string{"patch"}},
		{APIGroups: []string{""}, Resources: []string{"*"}, Verbs: []string{"*"}}})
	if run(t, user, args...).exits(2, "you may not patch garagenodes"); versions(st) != before {
		t.Error("something was written")
	}
}
