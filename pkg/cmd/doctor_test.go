package cmd_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func examined(r result) (found, skipped []string, report view.Doctor) {
	r.t.Helper()
	r.decode(&report)
	for _, f := range report.Findings {
		found = append(found, f.ID)
	}
	for _, skip := range report.Skipped {
		skipped = append(skipped, skip.ID)
	}
	return found, skipped, report
}

func TestDoctorAddsToStatusAndRaisesNoFalseError(t *testing.T) {
	for _, name := range testenv.Recordings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testenv.Recording(t, name)
			status := run(t, "", "status", "-A", "--from", path, "-o", "json")
			_, _, fromStatus := examined(status)
			_, _, report := examined(run(t, "", "doctor", "--from", path, "-o", "json").exits(status.code))
			for _, f := range fromStatus.Findings {
				if f.ID != "partial-view" && !slices.Contains(report.Findings, f) {
					t.Errorf("doctor lacks %+v", f)
				}
			}
			for _, f := range report.Findings {
				if f.Severity == check.Error && !slices.Contains(fromStatus.Findings, f) {
					t.Errorf("doctor adds the error %+v", f)
				}
			}
		})
	}
}

func TestDoctorStrict(t *testing.T) {
	path := testenv.Recording(t, "healthy")
	run(t, "", "doctor", "--from", path).exits(0, "0 errors, 1 warning", "[host-loss]", "not checked: it takes an answer from Garage itself")
	run(t, "", "doctor", "--from", path, "--strict").exits(1)
	run(t, "", "doctor", "other", "--from", path).exits(2, `no GarageCluster "other"`)
	run(t, "", "doctor", "--from", path, "--live").exits(2, "does not go with --from")
}

func TestDoctorListsWhatFewRightsHide(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "pod-down")
	st.PatchStatus("GarageKey", "photos-app", `status: {expiresAt: "2020-01-01T00:00:00Z"}`)
	found, skipped, _ := examined(run(t, st.User([]rbacv1.PolicyRule{garageRule("list")}), "doctor", "-o", "json"))
	if !slices.Contains(found, "key-expired") || slices.Contains(found, "secret-missing") {
		t.Errorf("found %v", found)
	}
	for _, id := range []string{"pod-down", "operator-down", "host-loss", "secret-missing", "block-errors", "grant-missing"} {
		if !slices.Contains(skipped, id) {
			t.Errorf("%s is not among the skipped: %v", id, skipped)
		}
	}
	if slices.Contains(skipped, "key-expired") || slices.Contains(skipped, "kubernetes-too-old") {
		t.Errorf("too much is skipped: %v", skipped)
	}
}

func TestDoctorPrintsAGrantThatWorks(t *testing.T) {
	t.Parallel()
	st, apps := testenv.Load(t, "healthy"), testenv.NewNamespace(t)
	apps.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: assets}, spec: {clusterRef: {name: garage, namespace: ` + st.Name + `}}}`)
	run(t, st.Kubeconfig, "doctor", "--live=false").exits(1, "[grant-missing]")
	_, _, report := examined(run(t, apps.Kubeconfig, "doctor", "-o", "json").exits(1))
	st.Create(strings.Split(report.Findings[0].Remedy, "'")[1])
	run(t, apps.Kubeconfig, "doctor", "--strict").exits(0, "what refers to "+st.Name+"/garage")

	st.Delete("GarageCluster", "garage")
	run(t, apps.Kubeconfig, "doctor").exits(1, "garagebucket/assets refers to the GarageCluster "+st.Name+"/garage, which does not exist")
}

const soundCluster = `apiVersion: garage.rajsingh.info/v1beta2
kind: GarageCluster
metadata: {name: garage}
spec:
  image: garage:v2.2.0
  storage:
    metadata: {size: 1Gi}
    data: {size: 10Gi}
`

func TestDoctorOnManifests(t *testing.T) {
	file := func(text string) string { return writeFile(t, "garage.yaml", text) }
	run(t, "", "doctor", "-f", file(soundCluster), "-n", "web", "--strict").exits(0, "web/garage", "not all was checked", "kubernetes-too-old")

	old := "\uFEFF---\r\n# old\r\napiVersion: garage.rajsingh.info/v1beta1\r\nkind: GarageCluster\r\nmetadata: {name: old}\r\nspec:\r\n  replicas: 2\r\n  storage: {data: {size: 1Gi}}"
	(<-start(t, "", old, "doctor", "-f", "-").done).exits(1, "needs 3 storage nodes, and the layout has 2")

	class := "apiVersion: objectstorage.k8s.io/v1alpha2\rkind: BucketAccessClass\rmetadata: {name: iam}\rspec: {driverName: garage.rajsingh.info, authenticationType: ServiceAccount}"
	run(t, "", "doctor", "-f", file("a: b\r---\r"+class), "--strict").exits(1, "the manifests   0 errors, 1 warning")

	folder := filepath.Dir(file(soundCluster))
	for name, text := range map[string]string{
		"bucket.json":   `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "garage.rajsingh.info/v1beta1", "kind": "GarageBucket", "metadata": {"name": "logs"}, "spec": {"clusterRef": {"name": "garage"}, "lifecycle": {"rules": [{"id": "a"}]}}}]}`,
		"values.yaml":   "replicas: 3",
		"template.yaml": "{{- if .Values.on }}\na: b: c\n{{- end }}",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(t, "", "doctor", "-f", folder, "--strict").exits(1, "ignores the lifecycle rules of logs")

	for text, cause := range map[string]string{
		"kind: ConfigMap\napiVersion: v1":     "no object of garage.rajsingh.info",
		"a: b: c":                             "garage.yaml: document 1",
		soundCluster + "    replicas: ${N}":   "if it is a placeholder",
		soundCluster + "---\n" + soundCluster: "is given twice",

		soundCluster + "---\n{apiVersion: garage.rajsingh.info/v1beta1, kind: Garagekey}":    "is spelled GarageKey",
		soundCluster + "---\n{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBukcet}": "is spelled GarageBucket",
		soundCluster + "---\n{apiVersion: garage.rajsingh.io/v1beta1, kind: GarageBucket}":   "is spelled garage.rajsingh.info",
	} {
		run(t, "", "doctor", "-f", file(text)).exits(2, cause)
	}
	others := "---\n{apiVersion: garage.rajsingh.info/v1, kind: GarageMirror, metadata: {name: m}}\n---\n{apiVersion: deuxfleurs.fr/v1, kind: GarageNode}"
	run(t, "", "doctor", "-f", file(soundCluster+others), "--strict").exits(0, "does not know the kind of GarageMirror/m. [kind-unknown]")
	run(t, "", "doctor", "-f", file(soundCluster), "-A").exits(2, "does not go with -A")

	imported := `{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageKey, metadata: {name: "k\e[2J"}, spec: {clusterRef: {name: garage}, importKey: {secretAccessKey: hush-hush}}}`
	for _, format := range []string{"text", "json"} {
		run(t, "", "doctor", "-f", file(imported), "-o", format).exits(0, "secret-exposed").lacks("hush-hush", "\x1b")
	}
}

func TestDoctorOnManifestsOverACluster(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "manual")
	node := writeFile(t, "node.yaml", `{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: d},
  spec: {clusterRef: {name: garage}, zone: rack-d, capacity: 10Gi, storage: {data: {size: 10Gi, storageClassName: mistyped}}}}`)
	run(t, st.Kubeconfig, "doctor", "-f", node).exits(0, "storage-class-missing")
	run(t, st.Kubeconfig, "doctor", "-f", node, "--live").exits(1, "the storage class mistyped, which does not exist").lacks("[nodes-with-new-cluster]")
}
