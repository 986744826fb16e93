package cmd_test

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// lose deletes every object of these kinds, as the loss of the CRDs does.
func lose(st *testenv.State, kinds ...string) {
	for _, kind := range append(kinds, "GarageCluster", "GarageNode", "GarageBucket", "GarageKey") {
		for _, o := range st.List(kind) {
			st.Delete(kind, o.GetName())
		}
	}
}

// restoreOperator confirms whatever is pinned, on the Pods of the recording, once the cluster is started.
func restoreOperator(_ *testing.T, st *testenv.State) {
	cluster := st.Get("GarageCluster", "garage")
	if cluster == nil || strings.Contains(jsonOf(cluster.Object["spec"]), `"suspended":true`) {
		return
	}
	fresh := func(kind string, status func(*unstructured.Unstructured) string) {
		for _, o := range st.List(kind) {
			if textAt(&o, "status.phase") == "" {
				st.PatchStatus(kind, o.GetName(), "status: {"+status(&o)+"}")
			}
		}
	}
	fresh("GarageNode", func(n *unstructured.Unstructured) string {
		return `phase: Ready, connected: true, inLayout: true, observedGeneration: 9, nodeId: "` + textAt(n, "spec.nodeId") +
			`", observedPodUid: ` + string(st.Get("Pod", n.GetName()+"-0").GetUID())
	})
	fresh("GarageCluster", func(*unstructured.Unstructured) string {
		return `phase: Running, replicas: 4, selector: a=b, layoutHistory: {currentVersion: 4}`
	})
	fresh("GarageBucket", func(b *unstructured.Unstructured) string {
		return `phase: Ready, bucketId: "` + cmp.Or(textAt(b, "spec.bucketId"), "new") + `"`
	})
	// The recording's key was derived in another namespace, so only an import can give it its old ID.
	fresh("GarageKey", func(k *unstructured.Unstructured) string {
		return `phase: Ready, accessKeyId: ` + cmp.Or(secretText(st, cmp.Or(textAt(k, "spec.importKey.secretRef.name"), "none"), "access-key-id"), "GKnew")
	})
}

var restoreScenario = scenario{
	name: "restore", recording: "healthy", args: []string{"restore", "--yes"}, operator: restoreOperator,
	moreArgs: func(t *testing.T, st *testenv.State) []string {
		st.Patch("GarageCluster", "garage", `metadata: {annotations: {`+annotate.PurgeBlocks+`: abc, team: kept}}`)
		path := backUp(t, st, "--plaintext")
		lose(st, "Secret")
		return []string{path}
	},
	says: []string{"purge-blocks on garagecluster/garage", "imports its old ones", "4 node IDs, 1 RPC secret, 2 bucket IDs, 1 key ID"},
	check: func(t *testing.T, st *testenv.State) {
		cluster, node := st.Get("GarageCluster", "garage"), st.Get("GarageNode", "garage-storage-1")
		if annotations := cluster.GetAnnotations(); annotations[annotate.PurgeBlocks] != "" || annotations["team"] != "kept" {
			t.Errorf("annotations: %v", annotations)
		}
		if spec := jsonOf(cluster.Object["spec"]); strings.Contains(spec, "Manual") || strings.Contains(spec, "rpcSecretRef") || strings.Contains(spec, "suspended") {
			t.Errorf("the cluster's spec has changed: %s", spec)
		}
		if !metav1.IsControlledBy(node, cluster) || !metav1.IsControlledBy(st.Get("Secret", "garage-rpc-secret"), cluster) {
			t.Error("the new cluster does not control its node and its RPC secret")
		}
		if len(textAt(node, "spec.nodeId")) != 64 || textAt(node, "spec.storage.data.existingClaim") != "data-garage-storage-1-0" {
			t.Errorf("the node is not pinned: %s", jsonOf(node.Object["spec"]))
		}
		noMemos(t, st)
	},
}

var _ = register(restoreScenario)

func TestRestoreReportsEveryObstacleAndWritesNothing(t *testing.T) {
	t.Parallel()
	st, args := restoreScenario.load(t)
	st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: garage-admin-token}, stringData: {admin-token: another-value}}
---
{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: photos}, spec: {clusterRef: {name: garage}}}`)
	st.Delete("PersistentVolumeClaim", "data-garage-storage-2-0")
	untouched := versions(st)
	run(t, st.Kubeconfig, args...).exits(3, "secret/garage-admin-token in "+st.Name+" exists and differs in data.admin-token",
		"garagebucket/photos in "+st.Name+" exists and differs in spec.", "persistentvolumeclaim/data-garage-storage-2-0 in "+st.Name+" does not exist").lacks("another-value")
	run(t, st.Kubeconfig, append(args, "--empty-store", "--confirm=garage")...).exits(3, "would start empty beside its old disks")
	if versions(st) != untouched {
		t.Error("something was written")
	}
}

func TestRestoreLeavesAnIntactClusterAlone(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	path := backUp(t, st, "--plaintext")
	st.Delete("GarageBucket", "backups")
	untouched := versions(st)
	restoreScenario.play(t, st, start(t, st.Kubeconfig, "", "restore", path, "--yes")).exits(0, "garagebucket/backups: create")
	run(t, st.Kubeconfig, "restore", path).exits(0, "everything in the backup is there")
	if versions(st) != untouched {
		t.Error("more than the bucket was written")
	}
}

func TestRestoreKeepsBucketsAwayFromAWrongDisk(t *testing.T) {
	t.Parallel()
	st, args := restoreScenario.load(t)
	run(t, st.Kubeconfig, append(args, "--wait=false")...).exits(0, "Submitted").lacks(" -n ")
	st.PatchStatus("GarageNode", "garage-storage-0", `status: {phase: Failed, conditions: [`+
		condition("Ready", "False", "ReconcileFailed", "managed spec.nodeId pins identity 642cc670..., "+api.MsgPinnedIdentity+" 88f21d5900000000...; refusing")+`]}`)
	st.PatchStatus("Pod", "garage-storage-0-0", `status: {startTime: "2020-01-01T00:00:00Z"}`)
	restoreScenario.play(t, st, start(t, st.Kubeconfig, "", args...)).exits(1, "and is 88f21d59", "empty or another node's")
	if len(st.List("GarageBucket"))+len(st.List("GarageKey")) > 0 {
		t.Error("buckets or keys were created")
	}
}

func TestRestoreIntoAnEmptyStore(t *testing.T) {
	t.Parallel()
	st, args := restoreScenario.load(t)
	lose(st, "PersistentVolumeClaim", "Pod")
	run(t, st.Kubeconfig, append(args, "--empty-store")...).exits(3, "--confirm=garage")
	restoreScenario.play(t, st, start(t, st.Kubeconfig, "", append(args, "--empty-store", "--confirm=garage")...)).
		exits(0, "none of the old objects; 1 key ID unchanged").lacks("nothing was lost")
	if len(st.List("GarageNode")) > 0 || textAt(st.Get("GarageBucket", "photos"), "spec.bucketId") != "" {
		t.Error("old identities were pinned")
	}
}

func TestRestoreWithoutSecretsWantsTheOldOnes(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "healthy")
	withKey := backUp(t, st, "--without-secrets") // its ID was derived in another namespace
	st.Delete("GarageKey", "photos-app")
	rpc, path := secretText(st, "garage-rpc-secret", "rpc-secret"), backUp(t, st, "--without-secrets")
	lose(st, "Secret")
	run(t, st.Kubeconfig, "restore", path, "--yes").exits(3, "secret/garage-rpc-secret in "+st.Name+" does not exist", "secret/garage-admin-token")
	st.Create(`{apiVersion: v1, kind: Secret, metadata: {name: garage-admin-token}, stringData: {admin-token: a-new-one}}
---
{apiVersion: v1, kind: Secret, metadata: {name: garage-rpc-secret}, stringData: {rpc-secret: ` + strings.Repeat("ab", 32) + `}}`)
	run(t, st.Kubeconfig, "restore", path, "--yes").exits(3, "does not hold the RPC secret")
	st.Patch("Secret", "garage-rpc-secret", `stringData: {rpc-secret: "`+rpc+`"}`)
	run(t, st.Kubeconfig, "restore", withKey, "--yes", "--wait=false").exits(3, "garagekey/photos-app in "+st.Name+" would get new credentials")
	run(t, "", "restore", path, "--dry-run", "-o", "yaml").exits(0, "secret/garage-rpc-secret in "+st.Name+" is not among these")
	restoreScenario.play(t, st, start(t, st.Kubeconfig, "", "restore", path, "--yes")).exits(0, "hand it to garagecluster/garage")
}

func TestRestoreBindsTheOldVolumes(t *testing.T) {
	st := testenv.Load(t, "healthy") // for its operator
	var manifests unstructured.UnstructuredList
	run(t, "", "restore", formatOne, "-n", "cycled", "--dry-run", "-o", "json").exits(0).decode(&manifests)
	var volumes []string
	claims := map[string]string{}
	for _, o := range manifests.Items {
		if o.GetKind() == "PersistentVolume" {
			volumes, claims[o.GetName()] = append(volumes, o.GetName()), textAt(&o, "spec.claimRef.name")
		}
	}
	if len(volumes) != 4 { // not those that the cycle left behind
		t.Fatalf("volumes: %v", volumes)
	}
	for _, name := range volumes[:3] {
		st.Create(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: ` + name + `}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
persistentVolumeReclaimPolicy: Delete, csi: {driver: d, volumeHandle: h}, claimRef: {namespace: cycled, name: ` + claims[name] + `, uid: gone}}}`)
	}
	st.Patch("PersistentVolume", volumes[0], `spec: {claimRef: {namespace: other, name: theirs}}`)
	args := []string{"restore", formatOne, "-n", "cycled", "--yes", "--wait=false"}
	run(t, st.Kubeconfig, args...).exits(3, "now belongs to the claim other/theirs")
	st.Patch("PersistentVolume", volumes[0], `spec: {claimRef: {namespace: cycled, name: metadata-garage-storage-0-cycle-0}}`)

	// A claim made by hand waits for good on a released volume, which still names the old claim's UID.
	cycled := testenv.NamedNamespace(t, "cycled")
	const size = `accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`
	cycled.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ` + claims[volumes[1]] + `}, spec: {` + size + `, volumeName: ` + volumes[1] + `}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: ` + claims[volumes[2]] + `}, spec: {` + size + `, selector: {matchLabels: {disk: two}}}}`)
	run(t, st.Kubeconfig, args...).exits(3, "asks for another volume", "delete the claim")
	st.Patch("PersistentVolume", volumes[2], `metadata: {labels: {disk: two}}`)
	t.Cleanup(func() { st.Delete("PersistentVolume", volumes[3]) })
	run(t, st.Kubeconfig, args...).exits(0, "reserve it for", "garagenode/garage-storage-0-cycle: create")
	for i, name := range volumes {
		uid := ""
		if byHand := i == 1 || i == 2; byHand {
			uid = string(cycled.Get("PersistentVolumeClaim", claims[name]).GetUID())
		}
		if v := st.Get("PersistentVolume", name); textAt(v, "spec.claimRef.uid") != uid || textAt(v, "spec.persistentVolumeReclaimPolicy") != "Retain" {
			t.Errorf("%s", jsonOf(v.Object["spec"]))
		}
	}
}

func TestAKeyImportedFromAnotherNamespaceComesBack(t *testing.T) {
	t.Parallel()
	st, vault := testenv.Load(t, "healthy"), testenv.NewNamespace(t)
	vault.Create(`{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {access-key-id: GKimported, secret-access-key: its-secret}}
---
{apiVersion: v1, kind: Secret, metadata: {name: unrelated-secret}}`)
	st.Create(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageKey, metadata: {name: old},
spec: {clusterRef: {name: garage}, importKey: {secretRef: {name: source, namespace: ` + vault.Name + `}}}}`)
	st.PatchStatus("GarageKey", "old", `status: {phase: Ready, accessKeyId: GKimported}`)
	confined := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, vault.Name+"/secrets") {
			fail(w, http.StatusForbidden, "no")
		} else {
			server.ServeHTTP(w, r)
		}
	})
	run(t, confined, "backup", "--plaintext", "--to", newPath(t)).exits(2, "may not list secrets in namespace "+vault.Name)
	path := backUp(t, st, "--plaintext")
	if strings.Contains(unpacked(t, path), "unrelated-secret") {
		t.Error("the backup has a Secret that nothing names")
	}
	st.Delete("GarageKey", "old")
	vault.Delete("Secret", "source")
	restoreScenario.play(t, st, start(t, st.Kubeconfig, "", "restore", path, "--yes")).exits(0, "2 key IDs")
	if got := secretText(st, "old-restored", "secret-access-key"); got != "its-secret" {
		t.Errorf("the key imports %q", got)
	}
}

func TestRestoreManifests(t *testing.T) {
	supplied := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("ab12cd34", 8)))
	args := []string{"restore", formatOne, "-n", "racks", "--dry-run", "-o", "yaml"}
	run(t, "", args...).exits(0, "team: apps", "kind: GarageReferenceGrant", "existingClaim: data-1-garage-storage-b-0", "bucketId:", "--show-secrets").
		lacks(supplied, "resourceVersion", "finalizers", "garage-node-uid", "last-applied", "status:", "importKey", "namespace: storage")
	run(t, "", append(args, "--show-secrets")...).exits(0, supplied)
	run(t, "", append(args, "--empty-store")...).exits(0, "kind: GarageNode").lacks("nodeId", "bucketId", "PersistentVolume\n", "operator-admin-token-id")
	run(t, "", "restore", formatOne, "--show-secrets").exits(2, "goes with --dry-run -o yaml")
	run(t, "", "restore", formatOne, "garage").exits(2, "several GarageClusters")
}
