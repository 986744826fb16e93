package cmd_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

type object = map[string]any

// editPod replaces a Pod with a copy that a JSON patch, in YAML, has changed.
func editPod(t *testing.T, st *testenv.State, name, operations string) {
	t.Helper()
	text, err := yaml.YAMLToJSON([]byte(operations))
	var patch jsonpatch.Patch
	if err == nil {
		err = json.Unmarshal(text, &patch)
	}
	pod := st.Get("Pod", name)
	pod.SetResourceVersion("")
	pod.SetUID("")
	if err == nil {
		text, err = patch.Apply([]byte(jsonOf(pod.Object)))
	}
	if err != nil {
		t.Fatal(err)
	}
	st.Delete("Pod", name)
	st.Create(string(text))
}

func specsOf(st *testenv.State, kinds ...string) (specs string) {
	for _, kind := range kinds {
		for _, o := range st.List(kind) {
			specs += jsonOf(o.Object["spec"])
		}
	}
	return specs
}

// rollOut replaces every Pod, unless the cluster has converged already.
func rollOut(st *testenv.State) {
	if textAt(st.Get("GarageCluster", "garage"), "status.phase") == api.PhaseRunning {
		return
	}
	for _, node := range st.List("GarageNode") {
		st.Delete("Pod", node.GetName()+"-0")
		startPod(st, node.GetName(), textAt(&node, "status.nodeId"))
	}
	settle(st)
}

func configOperator(t *testing.T, st *testenv.State) {
	const legacyPath = "custom.toml"
	cluster := st.Get("GarageCluster", "garage")
	acknowledged := cluster.GetAnnotations()[annotate.AcknowledgeLegacyConfigMigration] == api.True
	switch asked := strings.Contains(jsonOf(cluster.Object["status"]), api.MsgConfigInPods); {
	case acknowledged && textAt(cluster, "spec.blocks.compressionLevel") != "3":
		t.Fatal("acknowledged over a difference")
	case acknowledged:
		rollOut(st)
	case !asked && !strings.Contains(specsOf(st, "GarageCluster", "GarageNode"), legacyPath) && strings.Contains(specsOf(st, "Pod"), legacyPath):
		st.PatchStatus("GarageCluster", "garage", `status: {conditions: [`+condition("Ready", "False", api.ReasonReconcileFailed, api.MsgMigrationBlocked+": "+api.MsgConfigInPods)+`]}`)
	}
}

var _ = register(scenario{
	name: "migrate config", recording: "config-blocked", args: []string{"migrate", "config", "--yes"},
	moreArgs: func(t *testing.T, _ *testenv.State) []string { return []string{"--legacy", handWrittenWith(t)} },
	operator: configOperator, says: []string{"set spec.webApi.enabled to false", "KEPT"},
	check: func(t *testing.T, st *testenv.State) {
		cluster, specs := st.Get("GarageCluster", "garage"), specsOf(st, "GarageCluster", "GarageNode", "Pod")
		web, set, _ := unstructured.NestedBool(cluster.Object, "spec", "webApi", "enabled")
		if _, left := cluster.GetAnnotations()[annotate.AcknowledgeLegacyConfigMigration]; left || web || !set ||
			strings.Contains(specs, "GARAGE_CONFIG_FILE") || !strings.Contains(specs, "MALLOC_MMAP_THRESHOLD_") {
			t.Errorf("not migrated: %s", jsonOf(cluster.Object))
		}
		noMemos(t, st)
	},
})

func TestMigrateConfigRefusesUntouched(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "config-blocked")
	for _, node := range st.List("GarageNode") {
		st.Patch("GarageNode", node.GetName(), `spec: {storage: {dataFsync: false}}`)
	}
	before := versions(st)
	migrate := func(args ...string) result {
		return run(t, st.Kubeconfig, append([]string{"migrate", "config", "--yes"}, args...)...)
	}
	migrate().exits(3, "--legacy FILE")
	migrate("--legacy", inlineRPCSecret(t, rpcSecret), "--drop", "rpc_secret").exits(3, "identity", rpcFingerprint[:8], "secret/garage-rpc-secret").lacks(rpcSecret)
	migrate("--legacy", inlineRPCSecret(t, "")).exits(3, "rpc_secret cannot be compared")
	migrate("--legacy", handWrittenWith(t, "compression_level = 3", `db_engine = "sqlite"`)).exits(3, "spec.database.engine to sqlite")
	migrate("--legacy", handWrittenWith(t), "--legacy", "garage-storage-0="+handWrittenWith(t, "level = 3", "level = 4")).exits(3, "different patches")
	migrate("--legacy", handWrittenWith(t), "--drop", "s3web").exits(2, `"s3web" is no key`)
	migrate("--legacy", handWrittenWith(t, "compression_level = 3", "data_fsync = true")).exits(3, "has its own spec.storage.dataFsync")
	local := handWrittenWith(t, "[::]:3900", "127.0.0.1:3900")
	migrate("--legacy", local).exits(3, "--drop s3_api.api_bind_addr")
	migrate("--legacy", local, "--drop", "s3_api.api_bind_addr,s3_web", "--dry-run").exits(0, "spec.blocks.compressionLevel", "takes over").lacks("spec.webApi")
	run(t, st.Kubeconfig, "migrate", "env", "--yes").exits(0, "nothing to migrate")
	if versions(st) != before {
		t.Error("something was written")
	}
}

// envOperator is the StatefulSet controller too. It restarts a Pod whose template has changed.
func envOperator(blocking string) func(*testing.T, *testenv.State) {
	return func(t *testing.T, st *testenv.State) {
		// The specs are read last, so they are no older than the templates.
		outdated := slices.DeleteFunc(st.List("StatefulSet"), func(set unstructured.Unstructured) bool {
			return strings.Contains(jsonOf(set.Object["spec"]), blocking) || !strings.Contains(jsonOf(st.Get("Pod", set.GetName()+"-0").Object["spec"]), blocking)
		})
		switch {
		case len(outdated) > 1:
			t.Fatal("two Pods were restarted at once")
		case len(outdated) == 1 && strings.Contains(specsOf(st, "GarageCluster", "GarageNode"), blocking):
			t.Fatal("a Pod was restarted while a spec still had the override")
		case len(outdated) == 1:
			spec, _, _ := unstructured.NestedMap(outdated[0].Object, "spec", "template", "spec")
			containers := jsonOf(spec["containers"].([]any)[0].(object)["env"])
			editPod(t, st, outdated[0].GetName()+"-0", `[{op: add, path: /spec/containers/0/env, value: `+containers+`}, {op: add, path: /spec/containers/0/envFrom, value: []}, `+longReady+`]`)
		case !strings.Contains(specsOf(st, "Pod"), blocking):
			rollOut(st)
		}
	}
}

const longReady = `{op: add, path: /status/conditions, value: [{type: Ready, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`

var envScenario = scenario{
	name: "migrate env", recording: "envfrom-blocked", args: []string{"migrate", "env", "--yes", "--without-live-checks"},
	prepare: func(t *testing.T, st *testenv.State) {
		for _, pod := range st.List("Pod") {
			editPod(t, st, pod.GetName(), "["+longReady+"]")
		}
		st.Patch("Secret", "garage-env", jsonOf(object{"stringData": object{"GARAGE_ADMIN_TOKEN": secretText(st, "garage-admin-token", "admin-token"), "TZ": "UTC"}}))
	},
	operator: envOperator(`"garage-env"`), says: []string{"Copy RUST_BACKTRACE", "KEPT"},
	check: func(t *testing.T, st *testenv.State) {
		if specs := specsOf(st, "GarageCluster", "GarageNode", "StatefulSet"); strings.Contains(specs, `"garage-env"`) {
			t.Errorf("the source is left: %s", specs)
		}
		sources, _, _ := unstructured.NestedSlice(st.Get("GarageNode", "garage-storage-2").Object, "spec", "envFrom")
		var variables []string
		for _, source := range sources {
			name, _, _ := unstructured.NestedString(source.(object), "secretRef", "name")
			for key := range st.Get("Secret", name).Object["data"].(object) {
				variables = append(variables, source.(object)["prefix"].(string)+key+"="+secretText(st, name, key))
			}
		}
		if !slices.Equal(variables, []string{"RUST_BACKTRACE=1", "TZ=UTC"}) {
			t.Errorf("the node gets %v", variables)
		}
		noMemos(t, st)
	},
}

var _ = register(envScenario)

func TestMigrateEnvRefusesUntouched(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "envfrom-blocked")
	refuses := func(fragments ...string) {
		t.Helper()
		before := versions(st)
		run(t, st.Kubeconfig, "migrate", "env", "--yes").exits(3, fragments...).lacks(rpcSecret, "hush")
		if versions(st) != before {
			t.Error("something was written")
		}
	}
	refuses("--without-live-checks")
	st.Patch("Secret", "garage-env", `stringData: {GARAGE_RPC_SECRET: "`+rpcSecret+`", GARAGE_METRICS_TOKEN: hush, GARAGE_ADMIN_TOKEN_FILE: /data/metadata/token}`)
	refuses("GARAGE_RPC_SECRET has fingerprint "+rpcFingerprint[:8], "spec.admin.metricsTokenSecretRef is not", "GARAGE_ADMIN_TOKEN_FILE cannot be proved", "by hand")
	st.Delete("Secret", "garage-env")
	refuses("secret/garage-env does not exist")
}

// A Pod that runs on a file of its own, or mounts no such Secret, must not lose a credential when it restarts.
func TestMigrateEnvKeepsACredentialThatTheTemplateLacks(t *testing.T) {
	t.Parallel()
	s := envScenario
	st, args := s.load(t)
	st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: metrics}, stringData: {token: hush}}`)
	st.Patch("GarageCluster", "garage", `spec: {admin: {metricsTokenSecretRef: {name: metrics, key: token}}}`)
	st.Patch("Secret", "garage-env", `stringData: {GARAGE_METRICS_TOKEN: hush, GARAGE_RPC_SECRET_FILE: /secrets/rpc/rpc-secret}`)
	run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0, "restarting garage-storage-0").lacks("hush")
	template := jsonOf(st.Get("StatefulSet", "garage-storage-0").Object["spec"])
	if !strings.Contains(template, `{"name":"GARAGE_METRICS_TOKEN","valueFrom":{"secretKeyRef":{"key":"token","name":"metrics"}}}`) ||
		!strings.Contains(template, `"secretName":"metrics"`) || strings.Contains(template, "GARAGE_RPC_SECRET") {
		t.Errorf("template: %s", template)
	}
	if !strings.Contains(jsonOf(st.Get("StatefulSet", "garage-storage-1").Object["spec"]), `"garage-env"`) {
		t.Error("a second Pod was restarted before the first was back")
	}
}
