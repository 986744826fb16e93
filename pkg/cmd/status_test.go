package cmd_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

// truth is what status must say of a recording: the verdict, and every error and warning in order.
type truth struct {
	verdict check.Verdict
	alarms  []string
}

var groundTruth = map[string]truth{
	"healthy":              {check.Healthy, nil},
	"manual":               {check.Healthy, nil},
	"edge":                 {check.Healthy, nil},
	"cycle-done":           {check.Healthy, nil},
	"rpc-done":             {check.Healthy, nil},
	"sts-before-upgrade":   {check.Healthy, nil},
	"sts-completed":        {check.Healthy, nil},
	"two-resource-gateway": {check.Healthy, nil},
	"cycle-provisioning":   {check.Working, nil},
	"cycle-draining":       {check.Working, nil},
	"rpc-rolling":          {check.Working, nil},
	"rpc-proof":            {check.Working, []string{"warning rpc-proof-ready garage"}},
	"drain-prepared":       {check.Working, []string{"warning drain-prepared garage-storage-d", "warning request-armed garage"}},
	"node-suspended":       {check.Healthy, []string{"warning node-suspended garage-storage-b"}},
	"rpc-before-upgrade":   {check.Healthy, []string{"warning reserved-env garage"}},
	"factor-done":          {check.Healthy, []string{"warning factor-record-left garage"}},
	"pod-down":             {check.Degraded, []string{"error pod-down garage-storage-2"}},
	"stuck-annotation":     {check.Degraded, []string{"error pod-down garage-storage-2", "warning request-armed garage"}},
	"pvc-pending":          {check.Degraded, []string{"error pvc-pending garage-storage-e"}},
	"factor-dropped":       {check.Degraded, []string{"error factor-dropped garage", "error pod-down garage-storage-0"}},
	"quorum-lost":          {check.Unavailable, []string{"error pod-down garage-storage-1", "error pod-down garage-storage-2", "error quorum-lost garage"}},
	"sts-failed":           {check.Unavailable, []string{"error sts-failed garage"}},
	"operator-down":        {check.Blocked, []string{"error operator-down garage-operator"}},
	"rpc-blocked":          {check.Blocked, []string{"error rpc-blocked garage"}},
	"rpc-mismatch":         {check.Blocked, []string{"error rpc-mismatch garage"}},
	"config-blocked":       {check.Blocked, []string{"error config-blocked garage"}},
	"envfrom-blocked":      {check.Blocked, []string{"error envfrom-blocked garage"}},
	"sts-blocked":          {check.Blocked, []string{"error sts-blocked garage", "warning request-armed garage"}},
}

func (want truth) holds(t *testing.T, r result) {
	t.Helper()
	var status view.Status
	r.decode(&status)
	var alarms []string
	for _, f := range status.Findings {
		if _, name, _ := strings.Cut(f.Object, "/"); f.Severity != check.Info {
			alarms = append(alarms, string(f.Severity)+" "+f.ID+" "+name)
		}
	}
	if diff := cmp.Diff(want.alarms, alarms); diff != "" || status.Clusters[0].Verdict != want.verdict {
		t.Errorf("want the verdict %s; findings (-want +got):\n%s\n%s", want.verdict, diff, r)
	}
	code := 0
	if len(want.alarms) > 0 && strings.HasPrefix(want.alarms[0], "error") {
		code = 1
	}
	r.exits(code).lacks(rpcSecret)
}

func TestStatusOfEveryRecording(t *testing.T) {
	for _, name := range testenv.Recordings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, known := groundTruth[name]
			if !known {
				t.Fatal("this recording has no ground truth here")
			}
			file := testenv.Recording(t, name)
			want.holds(t, run(t, "", "status", "-A", "--from", file, "-o", "json"))
			for _, command := range []string{"nodes", "conditions", "version"} {
				run(t, "", command, "-A", "--from", file).exits(0, "garage").lacks(rpcSecret)
			}
			run(t, "", "layout", "garage", "--from", file).exits(0, "VERSION")
		})
	}
}

func TestStatusOnAServer(t *testing.T) {
	for _, name := range []string{"healthy", "quorum-lost", "operator-down", "rpc-blocked", "cycle-draining"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			groundTruth[name].holds(t, run(t, testenv.Load(t, name).Kubeconfig, "status", "-o", "json"))
		})
	}
}

func TestStatusOfChangedStates(t *testing.T) {
	const unready = `status: {conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: garage, state: {waiting: {reason: ImagePullBackOff}}}]}`
	for name, c := range map[string]struct {
		recording, cluster string
		change             func(*testenv.State)
		want               truth
	}{
		"a Pod that died before the operator noticed": {"healthy", "garage", func(st *testenv.State) {
			st.Delete("Pod", "garage-storage-0-0")
		}, truth{check.Degraded, []string{"error pod-down garage-storage-0"}}},
		"quorum lost under a frozen, healthy status": {"healthy", "garage", func(st *testenv.State) {
			st.Patch("GarageCluster", "garage", `spec: {maintenance: {suspended: true}}`)
			st.Delete("Pod", "garage-storage-0-0")
			st.PatchStatus("Pod", "garage-storage-1-0", unready)
		}, truth{check.Unavailable, []string{"error pod-down garage-storage-0", "error pod-down garage-storage-1", "error quorum-lost garage", "warning cluster-suspended garage"}}},
		"a dead gateway costs no quorum": {"healthy", "garage", func(st *testenv.State) {
			st.PatchStatus("Pod", "garage-gateway-0-0", unready)
		}, truth{check.Degraded, []string{"error pod-down garage-gateway-0"}}},
		"an edge without its Pod": {"edge", "edge", func(st *testenv.State) {
			st.Delete("Pod", "edge-gateway-0")
		}, truth{check.Unavailable, []string{"error pod-down edge-gateway-0"}}},
		"a handle on a broken store": {"edge", "handle", func(st *testenv.State) {
			st.Patch("GarageCluster", "handle", `spec: {connectTo: {adminApiEndpoint: "http://garage:3903"}}`)
			st.Delete("Pod", "garage-storage-0-0")
		}, truth{check.Degraded, []string{"error store-degraded garage"}}},
		"an edge whose store is gone": {"edge", "edge", func(st *testenv.State) {
			st.Delete("GarageCluster", "garage")
		}, truth{check.Unavailable, []string{"error store-missing edge"}}},
		"an external node that Garage cannot reach": {"manual", "garage", func(st *testenv.State) {
			st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: far},
spec: {clusterRef: {name: garage}, gateway: false, zone: z, capacity: 1Gi, nodeId: "` + strings.Repeat("ab", 32) + `", external: {address: far.example}},
status: {inLayout: true, observedGeneration: 1, conditions: [` + condition("Ready", "False", api.ReasonNodeDisconnected, "down") + `]}}`)
		}, truth{check.Degraded, []string{"error node-disconnected far"}}},
		"a node-local member is found by its host": {"manual", "garage", func(st *testenv.State) {
			st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageNode, metadata: {name: local},
spec: {clusterRef: {name: garage}, gateway: false, zone: z, capacity: 1Gi, backing: NodeLocalPool, nodeLocalPoolName: nvme, kubernetesNodeName: host-1},
status: {inLayout: true, connected: true, observedGeneration: 1, nodeId: "` + strings.Repeat("cd", 32) + `"}}
---
{apiVersion: v1, kind: Pod, metadata: {name: garage-storage-nvme-x7k2p, labels: {app.kubernetes.io/name: garage, ` + api.LabelCluster + `: garage, ` + api.LabelPool + `: nvme}},
spec: {nodeName: host-1, containers: [{name: garage, image: garage}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
		}, truth{check.Healthy, nil}},
		"a dead gateway does not hide storage that Garage cannot reach": {"healthy", "garage", func(st *testenv.State) {
			agePods(st)
			st.PatchStatus("Pod", "garage-gateway-0-0", unready)
			st.PatchStatus("GarageCluster", "garage", `status: {health: {status: unavailable, storageNodesOk: 1, partitionsQuorum: 0, partitionsAllOk: 0}}`)
		}, truth{check.Unavailable, []string{"error pod-down garage-gateway-0", "error storage-unreachable garage", "error quorum-lost garage"}}},
		"an Auto node that is gone": {"healthy", "garage", func(st *testenv.State) {
			agePods(st)
			st.Delete("GarageNode", "garage-storage-2")
			st.Delete("Pod", "garage-storage-2-0")
		}, truth{check.Degraded, []string{"error node-missing garage"}}},
		"a failure that healthy work also shows": {"manual", "garage", func(st *testenv.State) {
			st.PatchStatus("GarageCluster", "garage", `status: {phase: Failed, conditions: [`+condition("Ready", "False", api.ReasonReconcileFailed, api.MsgLayoutPending+": busy")+`]}`)
		}, truth{check.Healthy, nil}},
		"the same failure after an hour": {"manual", "garage", func(st *testenv.State) {
			agePods(st)
			st.PatchStatus("GarageCluster", "garage", `status: {phase: Failed, conditions: [{type: Ready, status: "False", reason: ReconcileFailed,
				observedGeneration: 1, message: "`+api.MsgLayoutPending+`: busy", lastTransitionTime: "`+anHourAgo()+`"}]}`)
		}, truth{check.Blocked, []string{"error reconcile-failed garage"}}},
		"a failure that nothing else explains": {"manual", "garage", func(st *testenv.State) {
			st.PatchStatus("GarageCluster", "garage", `status: {phase: Failed, conditions: [`+condition("Ready", "False", api.ReasonReconcileFailed, "something new")+`]}`)
		}, truth{check.Blocked, []string{"error reconcile-failed garage"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			st := testenv.Load(t, c.recording)
			c.change(st)
			c.want.holds(t, run(t, st.Kubeconfig, "status", c.cluster, "-o", "json").lacks("delete pvc"))
		})
	}
}

func anHourAgo() string { return time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) }

// agePods leaves no Pod so young that the operator may not have seen it yet.
func agePods(st *testenv.State) {
	for _, pod := range st.List("Pod") {
		st.PatchStatus("Pod", pod.GetName(), `status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "`+anHourAgo()+`"}]}`)
	}
}

func TestStatusMakesOneWaveWithNoDiscovery(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	// No request is answered until all eight have arrived, so a second wave could never start.
	arrived, all := make(chan string, 100), make(chan struct{})
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if arrived <- r.URL.Path; len(arrived) == 8 {
			close(all)
		}
		select {
		case <-all:
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	run(t, kubeconfig, "status").exits(0, "Healthy")
	if len(arrived) != 8 {
		t.Errorf("%d requests, want 8", len(arrived))
	}
}

func garageRule(verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{api.Group}, Resources: []string{"*"}, Verbs: verbs}
}

func TestStatusWithFewRights(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "pod-down")
	workloads := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods", "persistentvolumeclaims"}, Verbs: []string{"list"}}
	run(t, st.User([]rbacv1.PolicyRule{garageRule("list"), workloads}), "status").
		exits(1, "garage-storage-2 is down", "operator unknown", "you may not list leases.coordination.k8s.io in all namespaces")
	run(t, st.User([]rbacv1.PolicyRule{workloads}), "status").
		exits(2, "forbidden: you may not list garageclusters.garage.rajsingh.info in namespace "+st.Name)

}

func TestStatusWithoutPodsIsUnknown(t *testing.T) {
	t.Parallel()
	healthy := testenv.Load(t, "healthy")
	run(t, healthy.User([]rbacv1.PolicyRule{garageRule("list")}), "status").exits(0, "Unknown: its Pods could not be read").lacks("Healthy", " up ")
}

func TestStatusWatch(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	watch := start(t, st.Kubeconfig, "", "status", "--watch")
	await(t, &watch.stdout, "Healthy")
	st.Delete("Pod", "garage-storage-1-0")
	await(t, &watch.stdout, "garage-storage-1 is down")
	watch.interrupt()
	if r := (<-watch.done).exits(1).lacks("\x1b"); strings.Count(r.stdout, "NODE ") != 2 {
		t.Errorf("want one result for each of the two states:\n%s", r)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	serving := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return kubeconfigFor(t, server.URL, "default")
	}
	run(t, "", "status").exits(2, "no kubeconfig")
	run(t, serving(http.NotFound), "status").exits(2, "garage-operator is not installed")
	run(t, serving(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis/"+api.Group {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`{"preferredVersion": {"version": "v1beta1"}}`))
	}), "status").exits(2, "CRDs are too old", "only v1beta1")
	run(t, serving(func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusInternalServerError, "conversion webhook for garage.rajsingh.info/v1beta1, Kind=GarageCluster failed: connection refused")
	}), "status").exits(2, "the conversion webhook", "connection refused")
	run(t, serving(func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusUnauthorized, "Unauthorized") }), "status").exits(2, "rejected your credentials")
	run(t, serving(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), "status", "--request-timeout=200ms").exits(2, "no answer in 200ms")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	run(t, kubeconfigFor(t, "http://"+listener.Addr().String(), "default"), "status").exits(2, "cannot reach the API server", "connection refused")
	run(t, kubeconfigFor(t, "http://me:hunter2@"+listener.Addr().String(), "default"), "status").exits(2, listener.Addr().String()).lacks("hunter2")

	st := testenv.Load(t, "edge")
	run(t, st.Kubeconfig, "status").exits(2, "several GarageClusters", "edge, garage, handle")
	run(t, st.Kubeconfig, "status", "nope").exits(2, `no GarageCluster "nope"`, "edge, garage, handle")
	run(t, st.Kubeconfig, "status", "-n", "default").exits(2, "no GarageCluster in namespace default")
	run(t, st.Kubeconfig, "status", "-o", "xml").exits(2, "must be one of")
	run(t, st.Kubeconfig, "statsu").exits(2, "did you mean kubectl garage status")
	run(t, st.Kubeconfig, "cycle").exits(2, "kubectl garage cycle COMMAND")
}

func TestSavedStates(t *testing.T) {
	t.Parallel()
	clean := string(testenv.ReadFile(t, testenv.Root("examples", "quorum-lost.yaml")))
	want := run(t, "", "status", "--from", writeFile(t, "clean", clean)).exits(1, "quorum is lost").stdout
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for name, content := range map[string]string{
		"crlf and a BOM":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents": "---\n# note\n---\n" + clean + "\n---",
		"utf-16":          string(utf16),
	} {
		if got := run(t, "", "status", "--from", writeFile(t, "state", content)); got.stdout != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	if got := <-start(t, "", clean, "status", "--from", "-").done; got.stdout != want {
		t.Errorf("standard input:\n%s", got)
	}
	run(t, "", "status", "--from", "absent.yaml").exits(2, "absent.yaml", "no such file")
	run(t, "", "status", "--from", writeFile(t, "text", "hello")).exits(2, "not a Kubernetes object")
	run(t, "", "status", "--from", writeFile(t, "cut", "a: [")).exits(2, "line 1")
	run(t, "", "status", "--from", emptyFile(t)).exits(2, "the file has no garageclusters")

	const cluster = `{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, metadata: {name: g, namespace: ns}, `
	run(t, "", "status", "--from", writeFile(t, "bare", cluster+`spec: {storage: {}}}`)).exits(0, "Unknown", "the file has no pods")
	elsewhere := writeFile(t, "elsewhere", cluster+"spec: {storage: {}}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: operator, namespace: system}}")
	for _, scope := range []string{"--namespace=ns", "-A"} {
		run(t, "", "status", "--from", elsewhere, scope).exits(0, "Unknown", "the file has pods only of other namespaces")
	}
	run(t, "", "status", "--from", writeFile(t, "odd", cluster+`spec: {gateway: true}}`)).exits(0, "Unknown", "object-unreadable")
	run(t, "", "status", "--from", writeFile(t, "old", strings.Replace(cluster, "v1beta2", "v1beta1", 1)+`spec: {}}`)).exits(2, "garageclusters.v1beta2")
	hostile := writeFile(t, "hostile", cluster+`spec: {storage: {}}, status: {phase: Failed, conditions: [`+condition("Ready", "False", api.ReasonReconcileFailed, `\e[2J\u009b\u202e\r`+"end")+`]}}`)
	for _, command := range []string{"status", "conditions"} {
		if r := run(t, "", command, "--from", hostile).lacks("\x1b", "\u009b", "\u202e", "\r"); !strings.Contains(r.stdout, `\x1b[2J\x9b\u202e`) {
			t.Errorf("the escapes are not shown as text:\n%s", r)
		}
	}
}

func TestNodesLayoutAndConditions(t *testing.T) {
	t.Parallel()
	file := testenv.Recording(t, "quorum-lost")
	var nodes view.Nodes
	run(t, "", "nodes", "--from", file, "-o", "json").decode(&nodes)
	if n := nodes.Nodes[1]; len(n.ID) != 64 || n.State != "down" || n.MetadataClaim != "metadata-garage-storage-1-0" ||
		!slices.Equal(n.DataClaims, []string{"data-garage-storage-1-0"}) || n.Capacity != 10<<30 {
		t.Errorf("got %+v", n)
	}
	run(t, "", "layout", "--from", file).exits(0, "layout v2", "Historical", "DOWN", "Staged changes and trackers: unknown")

	judged := func(args ...string) view.Condition {
		var result view.Conditions
		run(t, "", append([]string{"conditions", "-o", "json"}, args...)...).exits(0).decode(&result)
		if len(result.Conditions) != 1 {
			t.Fatalf("%v: got %+v", args, result.Conditions)
		}
		return result.Conditions[0]
	}
	if c := judged("--from", file, "gc/garage", "--type", "quorumatrisk"); c.Judgement != check.Bad || c.Stale != "" || strings.Contains(c.Message, "dangerous") {
		t.Errorf("got %+v", c)
	}
	if c := judged("--from", file, "cluster/garage", "--type", "PeerUnreachable"); c.Judgement != check.Good {
		t.Errorf("got %+v", c)
	}
	if c := judged("--from", file, "garagenode/garage-storage-0"); !strings.Contains(c.Stale, "this node is up") {
		t.Errorf("got %+v", c)
	}
	if c := judged("--from", testenv.Recording(t, "operator-down"), "cluster/garage", "--type", "Ready"); c.Stale != "the operator is down" {
		t.Errorf("got %+v", c)
	}
	run(t, "", "conditions", "--from", file, "node/nope").exits(2, "garagenode/garage-storage-0")
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "edge")
	run(t, st.Kubeconfig, "__complete", "status", "h").exits(0, "handle\n:4").lacks("edge")
	run(t, st.Kubeconfig, "__complete", "cycle", "node", "").exits(0, "garage-storage-2\n")
	run(t, st.Kubeconfig, "__complete", "conditions", "bucket/p").exits(0, "bucket/photos\n")
	run(t, "", "__complete", "status", "").exits(0, ":4").lacks("kubeconfig")

	dir := t.TempDir()
	for range 2 {
		run(t, "", "completion", "install", "--dir", dir).exits(0, "kubectl_complete-garage")
	}
	if shim := string(testenv.ReadFile(t, dir+"/kubectl_complete-garage")); !strings.Contains(shim, `kubectl garage __complete "$@"`) {
		t.Errorf("got %q", shim)
	}
}
