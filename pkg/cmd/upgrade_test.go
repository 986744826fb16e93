package cmd_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

const (
	crdKind   = "CustomResourceDefinition"
	bucketCRD = "garagebuckets.garage.rajsingh.info"
	tokenCRD  = "garageadmintokens.garage.rajsingh.info"
)

func crdVersions(crd *unstructured.Unstructured) []any {
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return versions
}

// withOldVersion adds a version that is not served, until the test ends.
func withOldVersion(t *testing.T, st *testenv.State, name string) []any {
	original := crdVersions(st.Get(crdKind, name))
	t.Cleanup(func() {
		st.PatchStatus(crdKind, name, `status: {storedVersions: [v1beta1]}`)
		st.Patch(crdKind, name, `spec: {versions: `+jsonOf(original)+`}`)
	})
	return append(slices.Clone(original), map[string]any{"name": "v1alpha1", "served": false, "storage": false,
		"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object"}}})
}

var _ = register(scenario{
	name: "migrate stored-versions", recording: "healthy", alone: true, repeats: true, traceless: true, args: []string{"migrate", "stored-versions", "--yes"},
	says: []string{"garagebucket/", "remove v1alpha1"},
	prepare: func(t *testing.T, st *testenv.State) {
		st.Patch(crdKind, bucketCRD, `spec: {versions: `+jsonOf(withOldVersion(t, st, bucketCRD))+`}`)
		st.PatchStatus(crdKind, bucketCRD, `status: {storedVersions: [v1alpha1, v1beta1]}`)
	},
	check: func(t *testing.T, st *testenv.State) {
		if status := jsonOf(st.Get(crdKind, bucketCRD).Object["status"]); !strings.Contains(status, `"storedVersions":["v1beta1"]`) || st.List("GarageBucket")[0].GetGeneration() != 1 {
			t.Errorf("want only v1beta1, and untouched buckets: %s", status)
		}
	},
}, scenario{
	name: "upgrade crds", recording: "healthy", alone: true, args: []string{"upgrade", "crds", "--yes", "-f"},
	says: []string{tokenCRD + ": apply", "every kind reads"},
	moreArgs: func(t *testing.T, st *testenv.State) []string {
		tokens := st.Get(crdKind, tokenCRD)
		tokens.Object["spec"].(map[string]any)["versions"] = withOldVersion(t, st, tokenCRD)
		return []string{writeFile(t, "new.json", jsonOf(tokens)+jsonOf(st.Get(crdKind, "garageclusters.garage.rajsingh.info")))}
	},
	check: func(t *testing.T, st *testenv.State) {
		if len(crdVersions(st.Get(crdKind, tokenCRD))) != 2 {
			t.Error("the CRD was not applied")
		}
	},
})

func TestUpgradeCheckListsBlockersAndMigrations(t *testing.T) {
	t.Parallel()
	for recording, want := range map[string]struct{ finding, step, rollback string }{
		"sts-before-upgrade": {"warning sts-unlabelled", "migrate statefulset garage -n sts", ""},
		"sts-blocked":        {"error sts-unlabelled", "migrate statefulset garage -n sts", ""},
		"sts-failed":         {"error sts-at-zero", "migrate statefulset", ""},
		"rpc-blocked":        {"error reserved-env", "migrate rpc-secret", ""},
		"factor-done":        {"", "--clear", "runs as GarageNodes"},
		"cycle-draining":     {"error work-in-flight", "", "has a drain"},
	} {
		var report upgrade.Report
		run(t, "", "upgrade", "check", "--from", testenv.Recording(t, recording), "-o", "json").decode(&report)
		findings := ""
		for _, f := range report.Findings {
			findings += string(f.Severity) + " " + f.ID + "\n"
		}
		// A recording has no CRDs, so the installation's state cannot be told.
		if report.State != upgrade.Unknown || !strings.Contains(findings, want.finding) || !strings.Contains(jsonOf(report.Steps), want.step) || !strings.Contains(jsonOf(report.Rollback), want.rollback) {
			t.Errorf("%s: want %v, got %s", recording, want, jsonOf(report))
		}
	}
}

func TestUpgradeCheckSaysWhatOnlyAnEditBeforeTheUpgradeFixes(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "sts-before-upgrade")
	st.Patch(clusterKind, "garage", `spec: {storage: {envFrom: [{secretRef: {name: env}}]}}`)
	run(t, st.Kubeconfig, "upgrade", "check", "-n", st.Name).exits(1, "will stop reconciling it", "remove it now")
}

func TestEveryCommandNamesTheSameWayOutOfALegacyEnvFrom(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "sts-blocked")
	st.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: env}}`)
	st.Patch(clusterKind, "garage", `spec: {storage: {envFrom: [{configMapRef: {name: env}}]}}`)
	editLegacyContainers(st, `"envFrom":[{"configMapRef":{"name":"env"}}]`)
	const route = "make the same edit in the Pod template of statefulset/garage"
	run(t, st.Kubeconfig, "upgrade", "check", "-n", st.Name, "-o", "json").exits(1, route).lacks("migrate env")
	run(t, st.Kubeconfig, "migrate", "env", "--yes", "-o", "json").exits(3, route)
	run(t, st.Kubeconfig, "migrate", "statefulset", "--confirm=garage", "-o", "json").exits(3, route)
}

func TestAnAcknowledgedConfigFileLeadsOnToTheLegacyStatefulSet(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "sts-blocked")
	editLegacyContainers(st, `"env":[{"name":"GARAGE_CONFIG_FILE","value":"/legacy.toml"}]`)
	handOver := []string{"migrate", "statefulset", "--dry-run", "--without-live-checks"}
	run(t, st.Kubeconfig, handOver...).exits(3, "reserved variables")
	st.Patch(clusterKind, "garage", `metadata: {annotations: {`+annotate.AcknowledgeLegacyConfigMigration+`: "true"}}`)
	run(t, st.Kubeconfig, "migrate", "config", "--yes", "--timeout=20s").exits(1, "migrate statefulset")
	run(t, st.Kubeconfig, handOver...).exits(0, "Label 3 Pods")
}

// editLegacyContainers sets one field of the Garage container in the legacy StatefulSet, and makes its Pods anew with it.
func editLegacyContainers(st *testenv.State, field string) {
	containers := `[{"name":"garage","image":"garage:v2.3.0",` + field + `}]`
	st.Patch("StatefulSet", "garage", `spec: {template: {spec: {containers: `+containers+`}}}`)
	for _, pod := range st.List("Pod") {
		st.Delete("Pod", pod.GetName())
		pod.SetResourceVersion("")
		pod.Object["spec"].(map[string]any)["containers"] = json.RawMessage(containers)
		st.Create(jsonOf(&pod))
	}
}

func TestUpgradeCheckJudgesManifestsAndImages(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	check := func(args ...string) result {
		return run(t, st.Kubeconfig, append([]string{"upgrade", "check", "-n", st.Name}, args...)...)
	}
	update := func(version, spec string) result {
		return check("-f", writeFile(t, "cluster.yaml", "\ufeffapiVersion: garage.rajsingh.info/"+version+"\r\nkind: GarageCluster\r\nmetadata: {name: garage}\r\nspec: "+spec))
	}
	check().exits(0, "Done:", "Rollback to v0.5: not possible")
	update("v1beta2", `{image: "garage:v2.4.1", storage: {replicas: "${REPLICAS}", metadata: {size: 1024Mi}}}`).exits(0)
	update("v1beta2", `{image: "garage:v2.4.1", storage: {replicas: 7}}`).exits(1, "image and replicas in one update")
	update("v1beta1", `{replicas: 7, storage: {data: {size: 9Ti}}, replication: {factor: 2}}`).exits(1, "topology and replicas and replication factor", "--factor 2")
	check("-f", writeFile(t, "new.yaml", "apiVersion: garage.rajsingh.info/v1beta2\nkind: GarageCluster\nmetadata: {name: other}")).exits(0, `"other" was not compared`)
	check("--garage-image", "garage:v1.3.0").exits(1, "v1.3.0 is not supported")
	check("--garage-image", "garage:v3.0.0").exits(1, "different major releases")
	check("--garage-image", "garage:latest").exits(0, "was not checked")
	tree := t.TempDir()
	for _, release := range []string{"v0.7.5", "v0.8.0"} {
		manifest := `{kind: Deployment, metadata: {name: garage-operator}, spec: {template: {spec: {containers: [{name: manager, image: "garage-operator:` + release + `"}]}}}}`
		if err := os.CopyFS(filepath.Join(tree, release), fstest.MapFS{"operator.yaml": {Data: []byte(manifest)}}); err != nil {
			t.Fatal(err)
		}
	}
	check("-f", tree).exits(2, "the operator is given twice")
	check("-f", writeFile(t, "other.yaml", "kind: ConfigMap")).exits(2, "no CRD, no Deployment and no GarageCluster")
	check("-f", writeFile(t, "cut.yaml", "{kind: "+crdKind+", metadata: {name: "+tokenCRD+"}}")).exits(2, "cut short")
}
