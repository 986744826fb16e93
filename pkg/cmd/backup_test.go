package cmd_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// formatOne was written against the real operator, and must stay readable and restorable for good.
// It has an Auto cluster with an edge and a handle (storage), one that was cycled (cycled), and a
// Manual one (racks) whose bucket and key are in apps.
const formatOne = "testdata/backup-format-1.tar.gz"

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "archive.tar.gz") }

func backUp(t *testing.T, st *testenv.State, flags ...string) string {
	t.Helper()
	path := newPath(t)
	run(t, st.Kubeconfig, append([]string{"backup", "--to", path}, flags...)...).exits(0, "on the volumes, not in this file")
	return path
}

// unpacked is the names and contents of an archive's files, read with the standard library.
func unpacked(t *testing.T, path string) string {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	zip, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for members := tar.NewReader(zip); ; {
		member, err := members.Next()
		if err != nil {
			return all.String()
		}
		all.WriteString(member.Name + "\n")
		_, _ = io.Copy(&all, members)
	}
}

func reader(groups []string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get", "list"}, APIGroups: groups, Resources: resources}
}

func TestBackupHoldsWhatBelongsToTheCluster(t *testing.T) {
	t.Parallel()
	st, apps := testenv.Load(t, "healthy"), testenv.NewNamespace(t)
	apps.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: far-bucket}, spec: {clusterRef: {name: garage, namespace: ` + st.Name + `}}}
---
{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageKey, metadata: {name: far-key}, spec: {clusterRef: {name: garage, namespace: ` + st.Name + `}, importKey: {secretRef: {name: far-import}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: far-import}}
---
{apiVersion: v1, kind: Secret, metadata: {name: unrelated-secret}}
---
{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: unrelated-bucket}, spec: {clusterRef: {name: garage}}}`)
	path := backUp(t, st, "--plaintext")
	content := unpacked(t, path)
	for name, want := range map[string]bool{
		"far-bucket": true, "far-key": true, `"name":"far-import","namespace"`: true, "rpc_bind_addr": true, "metadata-garage-storage-2-0": true,
		base64.StdEncoding.EncodeToString([]byte(secretText(st, "garage-rpc-secret", "rpc-secret"))): true,
		"unrelated-": false, "garage-operator-19eb9e70": false,
	} {
		if strings.Contains(content, name) != want {
			t.Errorf("%s in the backup: want %t", name, want)
		}
	}
	run(t, "", "status", "--from", path).exits(0, "Healthy")
	run(t, st.Kubeconfig, "backup", "--plaintext", "--to", path).exits(2, "already exists")
	apps.Delete("GarageBucket", "far-bucket")
	run(t, st.Kubeconfig, "verify", path).exits(1, "garagebucket/far-bucket in "+apps.Name+": it is gone")
}

func TestBackupFindsLaterKinds(t *testing.T) {
	st := testenv.Load(t, "healthy")
	st.Create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: garagemirrors.garage.rajsingh.info},
spec: {group: garage.rajsingh.info, scope: Namespaced, names: {plural: garagemirrors, kind: GarageMirror},
  versions: [{name: v1alpha9, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	mirrors := st.Server.Client.Resource(schema.GroupVersionResource{Group: api.Group, Version: "v1alpha9", Resource: "garagemirrors"}).Namespace(st.Name)
	mirror := &unstructured.Unstructured{}
	_ = mirror.UnmarshalJSON([]byte(`{"apiVersion":"garage.rajsingh.info/v1alpha9","kind":"GarageMirror",
"metadata":{"name":"offsite","annotations":{"garage.rajsingh.info/trigger-sync":"1"}},"spec":{"clusterRef":{"name":"garage"},"newField":"kept"}}`))
	var path string
	for tries := 0; tries < 100 && (path == "" || !strings.Contains(unpacked(t, path), "offsite")); tries++ { // until the kind is served
		time.Sleep(100 * time.Millisecond)
		_, _ = mirrors.Create(t.Context(), mirror, metav1.CreateOptions{})
		path = backUp(t, st, "--plaintext")
	}
	run(t, "", "restore", path, "--dry-run", "-o", "yaml").exits(0, "kind: GarageMirror", "newField: kept", "trigger-sync on garagemirror/offsite")
}

func TestBackupIsEncryptedUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	run(t, st.Kubeconfig, "backup", "--to", newPath(t)).exits(2, "--encrypt-to, --plaintext or --without-secrets")
	run(t, st.Kubeconfig, "backup", "--to", newPath(t), "--encrypt-to", "age1nonsense").exits(2, "--encrypt-to")

	classic, _ := age.GenerateX25519Identity() //nolint:staticcheck // users have such keys
	hybrid, _ := age.GenerateHybridIdentity()
	for public, private := range map[string]string{classic.Recipient().String(): classic.String(), hybrid.Recipient().String(): hybrid.String()} {
		key := writeFile(t, "key.txt", private+"\n")
		path := backUp(t, st, "--encrypt-to", public)
		run(t, "", "nodes", "--from", path).exits(2, "it is encrypted", "--identity")
		run(t, "", "nodes", "--from", path, "--identity", key).exits(0, "garage-storage-2")
		run(t, st.Kubeconfig, "verify", path, "--identity", key).exits(0, "4 node IDs, 1 RPC secret, 2 bucket IDs, 1 key ID")
	}
}

func TestBackupFailsForWhatItCannotRead(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	garage, core := reader([]string{api.Group}, "*"), []string{""}
	volumes := reader(core, "persistentvolumes")
	path := newPath(t)
	blind := st.User([]rbacv1.PolicyRule{garage, reader(core, "pods", "persistentvolumeclaims", "configmaps")}, volumes)
	run(t, blind, "backup", "--plaintext", "--to", path).exits(2, "no backup was written", "may not list secrets")
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	run(t, blind, "backup", "--without-secrets", "--to", path).exits(0, "garagebuckets.garage.rajsingh.info in all namespaces")

	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageReferenceGrant, metadata: {name: apps}, spec: {from: [{kind: GarageKey, namespace: apps}]}}`)
	run(t, blind, "backup", "--without-secrets", "--to", newPath(t)).exits(2, "lets other namespaces use the cluster")
	st.Delete("Secret", "garage-rpc-secret")
	run(t, st.Kubeconfig, "backup", "--plaintext", "--to", newPath(t)).exits(2, "the RPC secret of "+st.Name+"/garage is gone")
}

func TestReportHoldsNoPlantedSecret(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	planted := []string{"plantedinenv", "plantedinapplied", "plantedinimport", "plantedinpayload", "plantedintoml", "plantedinlogline",
		secretText(st, "garage-rpc-secret", "rpc-secret"), secretText(st, "photos-app", "secret-access-key"), "plantedinsecret"}
	st.Patch("Secret", "garage-admin-token", `stringData: {admin-token: plantedinsecret}`)
	st.Patch("GarageCluster", "garage", `{spec: {storage: {env: [{name: ANYTHING, value: plantedinenv}]}}, metadata: {annotations: {
  `+api.AnnotationLastApplied+`: '{"spec":{"storage":{"env":[{"name":"OLD","value":"plantedinapplied"}]}}}',
  garage.rajsingh.info/v1beta2-gateway-tier: '{"env":[{"name":"GARAGE_RPC_SECRET","value":"plantedinpayload"}]}'}}}`)
	st.Patch("GarageKey", "photos-app", `spec: {importKey: {accessKeyId: GK0123456789abcdef01234567, secretAccessKey: plantedinimport}}`)
	st.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: own-config, labels: {` + api.LabelCluster + `: garage}}, data: {garage.toml: "[admin]\nadmin_token = 'plantedintoml'\n"}}`)
	log := "\x1b[32mINFO\x1b[0m started with \x1b[3madmin_token\x1b[0m=plantedinlogline\n"
	for _, secret := range planted {
		log += fmt.Sprintf("ERROR saw %s and %s\n", secret, base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	st.PatchStatus("GarageBucket", "photos", `status: {phase: Failed, conditions: [`+condition("Ready", "False", "ReconcileFailed", "cannot use plantedinenv")+`]}`)
	st.Create(`{apiVersion: v1, kind: Event, metadata: {name: e}, message: "bad value ` + planted[6] + ` or plantedinsecret", involvedObject: {kind: Pod, name: garage-storage-0-0, namespace: ` + st.Name + `}}`)

	for name, mayReadSecrets := range map[string]bool{"with Secrets": true, "without": false} {
		kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/log"):
				_, _ = io.WriteString(w, log)
			case strings.Contains(r.URL.Path, "/secrets") && !mayReadSecrets:
				fail(w, http.StatusForbidden, "no")
			default:
				server.ServeHTTP(w, r)
			}
		})
		path := newPath(t)
		r, kept := run(t, kubeconfig, "report", "--to", path).lacks(planted...), []string{`"bucket-failed"`, "own-config",
			textAt(st.Get("GarageNode", "garage-storage-0"), "status.nodeId")}
		if mayReadSecrets {
			r.exits(0, "1 Event").lacks("logs and Events")
			kept = append(kept, "garage-storage-1-0.log", "INFO started with admin_token=REDACTED-")
		} else {
			r.exits(0, "Not collected: forbidden: you may not list secrets", "Not collected: logs and Events")
		}
		content := unpacked(t, path)
		for _, secret := range planted {
			if strings.Contains(content, secret) || strings.Contains(content, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s: the report holds %s", name, secret)
			}
		}
		for _, kept := range kept {
			if !strings.Contains(content, kept) {
				t.Errorf("%s: the report lacks %s", name, kept)
			}
		}
		run(t, "", "doctor", "--from", path).exits(0, "[bucket-failed]", "the file has no secrets")
		run(t, st.Kubeconfig, "verify", path).exits(0, "1 RPC secret")
		run(t, st.Kubeconfig, "restore", path, "--yes").exits(2, "it is not a backup")
	}
}

func TestReportLearnsFromTheSecretsItMayRead(t *testing.T) {
	t.Parallel()
	st, apps := testenv.Load(t, "healthy"), testenv.NewNamespace(t)
	apps.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: far}, spec: {clusterRef: {name: garage, namespace: ` + st.Name + `}}}`)
	st.Patch("Secret", "garage-admin-token", `stringData: {admin-token: plantedinsecret}`)
	st.PatchStatus("GarageBucket", "photos", `status: {conditions: [`+condition("Ready", "False", "ReconcileFailed", "it saw plantedinsecret")+`]}`)
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case strings.HasSuffix(r.URL.Path, apps.Name+"/secrets"):
			fail(w, http.StatusForbidden, "no")
		default:
			server.ServeHTTP(w, r)
		}
	})
	path := newPath(t)
	run(t, kubeconfig, "report", "--to", path).exits(0, "may not list secrets", "Not collected: logs and Events")
	if content := unpacked(t, path); strings.Contains(content, "plantedinsecret") || !strings.Contains(content, "it saw REDACTED-") {
		t.Error("the token was not replaced")
	}
}

func TestArchivesCanLeaveGarageAlone(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	var forwards atomic.Int32
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/portforward") {
			server.ServeHTTP(w, r)
			return
		}
		forwards.Add(1)
		fail(w, http.StatusForbidden, "no")
	})
	for _, command := range [][]string{{"backup", "--plaintext"}, {"report"}} {
		run(t, kubeconfig, append(command, "--to", newPath(t), "--live=false")...).exits(0, "Not collected: Garage's own view, because of --live=false")
		skipping := forwards.Load()
		run(t, kubeconfig, append(command, "--to", newPath(t))...).exits(0, "Not collected: Garage's own view of")
		if asking := forwards.Swap(0); skipping > 0 || asking == 0 {
			t.Errorf("%s: %d port-forwards with --live=false, %d by default", command[0], skipping, asking)
		}
	}
}

func TestCredentialsSearchTheWholeFile(t *testing.T) {
	key := func(namespace string) string {
		return `{"apiVersion":"garage.rajsingh.info/v1beta1","kind":"GarageKey","metadata":{"name":"app","namespace":"` + namespace + `"}}` + "\n"
	}
	two := writeFile(t, "keys.json", key("a")+key("b"))
	run(t, "", "key", "credentials", "app", "--from", two).exits(2, "several namespaces", "-n")
	run(t, "", "key", "credentials", "app", "--from", two, "-n", "b").exits(2, "has not made the credentials")
	run(t, "", "key", "credentials", "app", "--from", two, "-n", "c").exits(2, "the file lacks the namespace c")
	run(t, "", "key", "credentials", "nobody", "--from", two).exits(2, `no GarageKey "nobody"`)
	run(t, "", "key", "credentials", "photos-app", "--from", testenv.Recording(t, "healthy")).exits(0, "AWS_SECRET_ACCESS_KEY")
}

func TestVerifyNamesEachDifference(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	before := backUp(t, st, "--plaintext")
	other := strings.Repeat("ab", 32)
	st.PatchStatus("GarageNode", "garage-storage-0", `status: {nodeId: `+other+`}`)
	st.Delete("Pod", "garage-storage-1-0")
	st.Patch("GarageNode", "garage-storage-1", `spec: {storage: {data: {existingClaim: another}}}`)
	st.PatchStatus("GarageNode", "garage-storage-2", `status: {observedPodUid: an-earlier-pod}`)
	st.Delete("GarageNode", "garage-gateway-0")
	st.Patch("GarageCluster", "garage", `metadata: {annotations: {`+api.AnnotationRPCFingerprint+`: `+other+`}}`)
	st.PatchStatus("GarageCluster", "garage", `status: {layoutHistory: {currentVersion: 9, versions: [{version: 8, status: Draining}]}}`)
	st.PatchStatus("GarageBucket", "photos", `status: {bucketId: `+other+`}`)
	st.PatchStatus("GarageBucket", "backups", `status: {phase: Failed}`)
	st.PatchStatus("GarageKey", "photos-app", `status: {accessKeyId: GKnew}`)

	want := "rpc-secret garagecluster/garage, node-id garagenode/garage-storage-0, node-claims garagenode/garage-storage-1, " +
		"node-unconfirmed garagenode/garage-storage-2, resource-lost garagenode/garage-gateway-0, layout-unsettled garagecluster/garage, " +
		"not-ready garagebucket/backups, bucket-id garagebucket/photos, key-id garagekey/photos-app, "
	for _, later := range [][]string{nil, {"--from", backUp(t, st, "--without-secrets")}} {
		var result struct{ Differences []struct{ ID, Object string } }
		run(t, st.Kubeconfig, append([]string{"verify", before, "-o", "json"}, later...)...).exits(1).decode(&result)
		got := ""
		for _, d := range result.Differences {
			got += d.ID + " " + d.Object + ", "
		}
		if got != want {
			t.Errorf("%v:\n got %s\nwant %s", later, got, want)
		}
	}
}

func TestVerifyFollowsTheRPCSecretThroughItsMigration(t *testing.T) {
	before, after := testenv.Recording(t, "rpc-blocked"), testenv.Recording(t, "rpc-done")
	run(t, "", "verify", before, "--from", after).exits(0, "1 RPC secret")
}

func TestVerifyWaitsAndKnowsWhatItCannotTell(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	path := backUp(t, st, "--without-secrets")
	noPods := st.User([]rbacv1.PolicyRule{reader([]string{api.Group}, "*")})
	run(t, noPods, "verify", path).exits(2, "could not be compared", "may not list pods")

	st.PatchStatus("GarageKey", "photos-app", `status: {phase: Pending}`)
	run(t, st.Kubeconfig, "verify", path, "--wait", "--timeout", "3s").exits(4, "it was Ready and is Pending")
	waiting := start(t, st.Kubeconfig, "", "verify", path, "--wait")
	await(t, &waiting.stderr, "photos-app")
	st.PatchStatus("GarageKey", "photos-app", `status: {phase: Ready}`)
	(<-waiting.done).exits(0, "Verified")
}

func TestFormatOneStaysReadable(t *testing.T) {
	run(t, "", "status", "-A", "--from", formatOne).exits(0, "cycled", "racks", "Healthy")
	run(t, "", "verify", formatOne, "--from", formatOne).exits(0, "9 node IDs, 4 RPC secrets, 4 bucket IDs, 4 key IDs")
	whole, err := os.ReadFile(formatOne)
	if err != nil {
		t.Fatal(err)
	}
	(<-start(t, "", string(whole), "layout", "-n", "racks", "--from", "-").done).exits(0, "rack-b")
	for _, length := range []int{40, len(whole) / 2, len(whole) - 1} {
		cut := writeFile(t, "cut.tar.gz", string(whole[:length]))
		run(t, "", "restore", cut, "--yes").exits(2, "cannot read "+cut).lacks("kubeconfig")
	}
}

func TestBackupToComesBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	st, args := rpcScenario.load(t)
	run(t, st.Kubeconfig, "migrate", "rpc-secret", "--dry-run").exits(0, "--backup-to FILE")
	path, untouched := newPath(t), versions(st)
	run(t, st.Kubeconfig, append(args, "--backup-to", path)...).exits(2, "--encrypt-to")
	run(t, st.Kubeconfig, append(args, "--plaintext")...).exits(2, "go with --backup-to")
	run(t, st.Kubeconfig, append(args, "--plaintext", "--backup-to", writeFile(t, "notes", "mine"))...).exits(2, "already exists")
	run(t, st.Kubeconfig, append(args, "--plaintext", "--backup-to", filepath.Join(path, "no-folder"))...).exits(2, "--backup-to")
	args = append(args, "--plaintext", "--backup-to", path)
	run(t, st.Kubeconfig, append(args, "--dry-run")...).exits(0, "1. Back up")
	if _, err := os.Stat(path); err == nil || versions(st) != untouched {
		t.Fatal("something was written")
	}

	run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0, "Wrote "+path)
	if strings.Contains(unpacked(t, path), api.PluginPrefix+"rpc") {
		t.Error("the backup was taken after a write")
	}
	rpcScenario.play(t, st, start(t, st.Kubeconfig, "", args...)).exits(0, "Wrote "+path+".1")
	rpcMigrated(t, st)
}

func TestVerifyKnowsTheRPCSecretOfAnOperatorThatPinsNone(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	st.Patch("GarageCluster", "garage", `metadata: {annotations: {`+api.AnnotationRPCFingerprint+`: null}}`)
	path := backUp(t, st, "--without-secrets")
	run(t, st.Kubeconfig, "verify", path).exits(0, "1 RPC secret")
	run(t, "", "upgrade", "check", "--from", path).lacks("the file has no customresourcedefinitions")
	st.Patch("GarageCluster", "garage", `spec: {storage: {env: [{name: GARAGE_RPC_SECRET, value: `+strings.Repeat("ab", 32)+`}]}}`)
	run(t, st.Kubeconfig, "verify", path).exits(1, "the fingerprint of its RPC secret was").lacks("abababab")
}
