package cmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const bucketsAndKeys = `
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata: {name: photos, namespace: apps, labels: {team: web}}
spec: {clusterRef: {name: garage}}
status:
  phase: Ready
  bucketId: b1
  quotaUsage: {sizeBytes: 1073741824, sizeLimit: 10737418240, objectCount: 90, objectLimit: 100}
  keys:
    - {keyId: GKhand, name: "by hand\e[2J", permissions: {read: true, write: false, owner: false}}
    - {keyId: GKold, name: old, permissions: {read: true, write: false, owner: true}}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata: {name: new, namespace: apps, creationTimestamp: "2026-01-10T00:00:00Z"}
spec: {clusterRef: {name: garage}}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata: {name: uploader, namespace: ci}
spec: {clusterRef: {name: garage, namespace: apps}, importKey: {accessKeyId: GKup, secretAccessKey: planted-secret}}
status: {phase: Ready, accessKeyId: GKup, expiresAt: "2026-01-13T00:00:00Z", buckets: [{bucketId: b1, read: true, write: true}]}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata: {name: old, namespace: apps}
spec: {clusterRef: {name: garage}, allBuckets: {read: true}, permissions: {createBucket: true}}
status: {phase: Ready, accessKeyId: GKold, expiresAt: "2026-01-07T00:00:00Z"}
`

func TestBucketAndKeyList(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "state.yaml", bucketsAndKeys)
	run(t, "", "bucket", "list", "--from", file).exits(0, "NAMESPACE", "1.0 GiB", " 90% of 100 objects", `by hand\x1b[2J:r, ci/uploader:rw, old:ro`, "unknown").lacks("\x1b")
	run(t, "", "bucket", "list", "--from", file, "-n", "apps", "-l", "team=web").exits(0, "photos").lacks("NAMESPACE", "new")
	run(t, "", "bucket", "list", "--from", file, "-l", "team in").exits(2, "--selector")
	run(t, "", "key", "list", "--from", file).exits(0, "in 3d", "expired 3d ago", "apps/photos:rw", "*:r, photos:ro, may create buckets")
	run(t, "", "key", "list", "--from", file, "-o", "json").exits(0, `"expired": true`).lacks("planted-secret")

	st := testenv.Load(t, "healthy")
	tenant := st.User([]rbacv1.PolicyRule{{APIGroups: []string{api.Group}, Resources: []string{"garagebuckets"}, Verbs: []string{"list"}}})
	run(t, tenant, "bucket", "list").exits(0, "photos", "of 5.0 GiB", "the answer is partial")
	run(t, tenant, "key", "list").exits(2, "you may not list garagekeys")
}

func TestWhatAFileLacksIsUnknown(t *testing.T) {
	t.Parallel()
	healthy, tenants := testenv.Recording(t, "healthy"), writeFile(t, "state.yaml", bucketsAndKeys)
	for _, line := range []string{"bucket list", "key list -o json", "conditions", "version", "nodes", "status", "key credentials photos-app"} {
		run(t, "", append(strings.Fields(line), "--from", healthy, "-n", "elsewhere")...).exits(2, "the file lacks the namespace elsewhere")
	}
	run(t, "", "doctor", "--from", healthy, "-n", "elsewhere").exits(2, "what the file has of namespace elsewhere")
	run(t, "", "bucket", "list", "--from", tenants, "-n", "ci").exits(2, "the file lacks the garagebuckets of namespace ci")
	run(t, "", "key", "list", "--from", tenants, "-n", "ci").exits(0, "uploader", "the answer is partial")
	run(t, "", "bucket", "list", "--from", healthy, "-n", "storage", "-l", "no=such").exits(0, "No GarageBucket")
}

func TestKeyCredentials(t *testing.T) {
	t.Parallel()
	const secret = `it's$(false);#"=`
	st := testenv.Load(t, "healthy")
	st.Patch(api.KindCluster, "garage", `spec: {s3Api: {region: eu-north}}`)
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageKey, metadata: {name: app},
  spec: {clusterRef: {name: garage}, secretTemplate: {name: s3, accessKeyIdKey: ID, secretAccessKeyKey: KEY, includeEndpoint: false, includeRegion: false}},
  status: {accessKeyId: GK1, secretRef: {name: s3}, expiresAt: "2020-01-01T00:00:00Z"}}`)
	run(t, st.Kubeconfig, "key", "credentials", "app").exits(2, "secret/s3 does not exist")
	st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: s3}, stringData: {ID: GK1, KEY: ` + jsonOf(secret) + `}}`)

	exports := run(t, st.Kubeconfig, "key", "credentials", "app").exits(0, "expired", "only Pods can reach")
	seen, err := exec.Command("sh", "-c", exports.stdout+`printenv AWS_ACCESS_KEY_ID; printenv AWS_SECRET_ACCESS_KEY; printenv AWS_REGION; printenv AWS_ENDPOINT_URL`).Output()
	if want := "GK1\n" + secret + "\neu-north\nhttp://garage."; err != nil || !strings.HasPrefix(string(seen), want) || strings.Contains(exports.stderr, secret) {
		t.Errorf("the shell saw %q, %v:\n%s", seen, err, exports)
	}
	run(t, st.Kubeconfig, "key", "credentials", "app", "--format=aws", "--endpoint=https://s3.example.com").
		exits(0, "[profile app]", "aws_secret_access_key = "+secret+"\n", "endpoint_url = https://s3.example.com\n").lacks("only Pods")
	run(t, st.Kubeconfig, "key", "credentials", "app", "--format=rclone", "--profile=garage").exits(0, "[garage]\ntype = s3\n", "region = eu-north\n")
	run(t, st.Kubeconfig, "key", "credentials", "app", "--format=rclone", "--profile=a]\n[b").exits(2, "cannot name a profile").lacks(secret)
	run(t, st.Kubeconfig, "key", "credentials", "app", "--endpoint=s3.example.com").exits(2, "http or https URL")
	run(t, st.Kubeconfig, "key", "credentials", "nobody").exits(2, `no GarageKey "nobody"`)

	st.Patch("Secret", "s3", `stringData: {KEY: "one\ncredential_process = two"}`)
	run(t, st.Kubeconfig, "key", "credentials", "app", "--format=aws").exits(2, "cannot be written safely").lacks("credential_process")
	st.Patch("Secret", "s3", `stringData: {ID: GK2}`)
	run(t, st.Kubeconfig, "key", "credentials", "app").exits(2, "does not hold the credentials of GK1")
}

func TestLogs(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	// The test server has no kubelet.
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch pod := path.Base(path.Dir(r.URL.Path)); {
		case path.Base(r.URL.Path) != "log":
			server.ServeHTTP(w, r)
		case r.URL.Query().Get("previous") == "true" && pod != "garage-storage-0-0":
			fail(w, http.StatusBadRequest, "previous terminated container not found")
		case strings.HasPrefix(pod, api.OperatorName):
			for _, object := range [][3]string{{api.KindCluster, "garage", st.Name}, {api.KindCluster, "garage", "elsewhere"}, {api.KindBucket, "photos", st.Name}} {
				fmt.Fprintf(w, `2026-01-01T00:00:00Z {"level":"info",%q:{"name":%q,"namespace":%q}}`+"\n", object[0], object[1], object[2])
			}
		default:
			fmt.Fprintf(w, "2026-01-01T00:00:0%cZ \x1b[32mINFO\x1b[0m from %s \x1b]0;title\a\n", '9'-pod[len(pod)-3]+'0', pod)
		}
	})
	all := run(t, kubeconfig, "logs").exits(0, `garage-storage-2 INFO from garage-storage-2-0 \x1b]0;title\x07`, "garage-gateway-0").lacks("\x1b", api.OperatorName)
	if !strings.HasPrefix(all.stdout, "garage-storage-2") {
		t.Errorf("want the oldest line first:\n%s", all)
	}
	run(t, kubeconfig, "logs", "--node", "garage-storage-1", "-o", "json").exits(0, `{"source":"garage-storage-1","time":"2026-01-01T00:00:08Z"`).lacks("storage-2")
	run(t, kubeconfig, "logs", "--operator").exits(0, api.KindCluster, "photos").lacks("elsewhere", "garage-storage")
	run(t, kubeconfig, "logs", "--previous").exits(2, "from garage-storage-0-0", "cannot read the log of garage-storage-1")
	run(t, kubeconfig, "logs", "--node", "garage-storage-9").exits(2, "it has garage-storage-0")

	following := start(t, kubeconfig, "", "logs", "-f")
	await(t, &following.stdout, "garage-storage-0-0")
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: garage-storage-3}, spec: ` + jsonOf(st.Get(api.KindNode, "garage-storage-0").Object["spec"]) + `}`)
	startPod(st, "garage-storage-3", strings.Repeat("3", 64))
	await(t, &following.stdout, "from garage-storage-3-0")
	following.interrupt()
	if r := (<-following.done).exits(0); strings.Count(r.stdout, "from garage-storage-0-0") != 1 {
		t.Errorf("want each line once:\n%s", r)
	}
}

func TestCLIRunsOnlyInAReadyPod(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "quorum-lost")
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if path.Base(r.URL.Path) == "exec" {
			fail(w, http.StatusForbidden, fmt.Sprint("not in ", path.Base(path.Dir(r.URL.Path)), r.URL.Query()["command"]))
		} else {
			server.ServeHTTP(w, r)
		}
	})
	run(t, kubeconfig, "cli", "garage", "--", "bucket", "info", "-n", "a b").exits(2, "not in garage-storage-0-0[/garage bucket info -n a b]")
	run(t, kubeconfig, "cli", "--node", "garage-storage-1", "--", "status").exits(2, "CrashLoopBackOff")
	run(t, kubeconfig, "cli", "status").exits(2, "after --")
}

func TestStatusOfSites(t *testing.T) {
	t.Parallel()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	t.Cleanup(silent.Close)
	paris, oslo := testenv.Load(t, "healthy"), testenv.Load(t, "healthy")
	config, err := clientcmd.LoadFromFile(paris.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	current := config.Contexts[config.CurrentContext]
	config.Clusters["silent"] = &clientcmdapi.Cluster{Server: silent.URL}
	config.Contexts["paris"], config.Contexts["turin"] = current, &clientcmdapi.Context{Cluster: "silent"}
	config.Contexts["oslo"] = &clientcmdapi.Context{Cluster: current.Cluster, AuthInfo: current.AuthInfo, Namespace: oslo.Name}
	kubeconfig := path.Join(t.TempDir(), "kubeconfig")
	if text, err := clientcmd.Write(*config); err != nil || os.WriteFile(kubeconfig, text, 0o600) != nil {
		t.Fatal("cannot write the kubeconfig", err)
	}
	run(t, kubeconfig, "status", "--contexts", "paris,oslo").exits(0, oslo.Name+"/garage", "RPC secret: the same on every site. Layout version: the same on every site.")
	run(t, kubeconfig, "status", "--contexts", "paris,turin,nowhere", "--request-timeout=3s").
		exits(2, "Healthy", "turin: no answer in 3s", `"nowhere" does not exist`, "RPC secret: not known")
	run(t, kubeconfig, "status", "--contexts", "paris,oslo", "--token=t").exits(2, "--token does not go with --contexts")

	armCluster(oslo, api.AnnotationRPCFingerprint, strings.Repeat("0", 64))
	oslo.PatchStatus(api.KindCluster, "garage", `status: {layoutHistory: {currentVersion: 99}}`)
	oslo.Delete("Pod", "garage-storage-1-0")
	run(t, kubeconfig, "status", "--contexts", "paris,oslo").exits(1, "[sites-rpc-differs]", "[sites-layout-differs]", "oslo: garage-storage-1 is down", "-n "+oslo.Name+" --kubeconfig "+kubeconfig+" --context oslo")
}
