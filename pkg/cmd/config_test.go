package cmd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
)

// handWritten is what the Pods of config-blocked run on: no [s3_web], and another compression level.
const handWritten = `metadata_dir = "/data/metadata"
data_dir = "/data/data"
replication_factor = 3
compression_level = 3
rpc_bind_addr = "[::]:3901"
rpc_secret_file = "/secrets/rpc/rpc-secret"

[s3_api]
api_bind_addr = "[::]:3900"
s3_region = "garage"

[admin]
api_bind_addr = "[::]:3903"
admin_token_file = "/secrets/admin/admin-token"
`

func handWrittenWith(t *testing.T, oldNew ...string) string {
	return writeFile(t, "garage.toml", strings.NewReplacer(oldNew...).Replace(handWritten))
}

func inlineRPCSecret(t *testing.T, value string) string {
	return handWrittenWith(t, `rpc_secret_file = "/secrets/rpc/rpc-secret"`, `rpc_secret = "`+value+`"`)
}

func TestDiffConfigWithNoCluster(t *testing.T) {
	t.Parallel()
	rendered := handWrittenWith(t)
	compare := func(legacy string, more ...string) result {
		return run(t, "", append([]string{"diff", "config", "--legacy", legacy, "--rendered", rendered}, more...)...)
	}
	compare(handWrittenWith(t, "\n", " # note\r\n", "[admin]", "index = 1\n[admin]")).exits(0, "Equivalent", "ignores", "s3_api.index")
	changed := handWrittenWith(t, "/data/metadata", "/meta", "compression_level = 3", `block_size = "1M"`)
	compare(changed).exits(1, "Identity and data", "new node identity", "Tuning", "spec.blocks.size", `-p '{"spec":{"blocks":{"compressionLevel":"1","size":"1M"}}}'`)
	var patch struct {
		Spec struct{ Blocks map[string]string }
	}
	if compare(changed, "-o", "patch").exits(1, "metadata_dir is not in the patch").decode(&patch); patch.Spec.Blocks["size"] != "1M" {
		t.Errorf("patch: %+v", patch)
	}
	compare(inlineRPCSecret(t, rpcSecret)).exits(2, "Not comparable", rpcFingerprint[:8]).lacks(rpcSecret)
	compare(handWrittenWith(t, `"garage"`, `"${REGION}"`)).exits(2, "Not comparable", "placeholder")
	compare(handWrittenWith(t, `"/data/data"`, `/data/data`)).exits(2, "line 2, column 12")
	run(t, "", "diff", "config", "--rendered", rendered).exits(2, "--legacy")

	rendered = handWrittenWith(t, "/secrets/rpc/rpc-secret", filepath.ToSlash(writeFile(t, "rpc", rpcSecret+"\n")))
	compare(inlineRPCSecret(t, rpcSecret)).exits(0)
}

func TestDiffConfigOfABlockedCluster(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "config-blocked")
	compare := func(args ...string) result {
		return run(t, st.Kubeconfig, append([]string{"diff", "config"}, args...)...)
	}
	compare().exits(2, "/data/metadata/custom.toml", "--legacy FILE")
	compare("--legacy", handWrittenWith(t), "--node", "nope").exits(2, "garage-storage-0")
	compare("--legacy", inlineRPCSecret(t, rpcSecret)).exits(1, "Identity and data", rpcFingerprint[:8]).lacks(rpcSecret)
	compare("--legacy", inlineRPCSecret(t, secretText(st, "garage-rpc-secret", "rpc-secret"))).exits(1).lacks("Identity", "rpc_secret")

	var report nodeconfig.Report
	compare("--legacy", handWrittenWith(t), "--legacy", "garage-storage-2="+handWrittenWith(t, "level = 3", "level = 4"), "-o", "json").exits(1).decode(&report)
	if len(report.Comparisons) != 2 || len(report.Comparisons[0].Nodes) != 2 || report.Comparisons[0].Approximation == "" {
		t.Errorf("report: %+v", report)
	}
	// The operator renders nothing while it is blocked, and yet the patch must be seen to work.
	st.Patch("GarageCluster", "garage", compare("--legacy", handWrittenWith(t), "-o", "patch").exits(1).stdout)
	compare("--legacy", handWrittenWith(t)).exits(0, "approximation")
}

func TestDiffConfigFindsAMountedLegacyFile(t *testing.T) {
	t.Parallel()
	st := testenv.Load(t, "config-blocked")
	st.Create(jsonOf(object{"apiVersion": "v1", "kind": "Secret", "metadata": object{"name": "old"}, "stringData": object{"key": handWritten}}))
	editPod(t, st, "garage-storage-1-0", `[{op: add, path: /spec/volumes/-, value: {name: old, secret: {secretName: old, items: [{key: key, path: a/b}]}}},
{op: add, path: /spec/containers/0/volumeMounts/-, value: {name: old, mountPath: /data/metadata/custom.toml, subPath: a/b}}]`)
	run(t, st.Kubeconfig, "diff", "config", "--node", "garage-storage-1").exits(1, "secret/old:key", "compression_level")
}

func TestConfig(t *testing.T) {
	t.Parallel()
	run(t, "", "config", "--from", testenv.Recording(t, "healthy")).exits(0, "[s3_api]\n", "choose with --node").lacks("approximation")
	st := testenv.Load(t, "config-blocked")
	st.Patch("ConfigMap", "garage-config", jsonOf(object{"data": object{"garage.toml": handWritten + "[consul_discovery]\ntoken = \"hush\"\n"}}))
	r := run(t, st.Kubeconfig, "config").exits(0, "does not run on this file", "approximation").lacks("hush")
	if want := handWritten + "[consul_discovery]\ntoken = \"<masked>\"\n"; r.stdout != want {
		t.Errorf("got\n%s", r.stdout)
	}
	run(t, st.Kubeconfig, "config", "-o", "yaml").exits(0, "node: garage-storage-0").lacks("hush")
}

func TestConvert(t *testing.T) {
	t.Parallel()
	const head = "apiVersion: garage.rajsingh.info/v1beta1\nkind: GarageCluster\nmetadata: {name: edge}\nspec:\n"
	const old = head + "  gateway: true\n  replicas: 1\n  capacityReservePercent: 5\n"
	converted := strings.Replace(head, "v1beta1", "v1beta2", 1) + "  gateway:\n    replicas: 1\n"
	path := writeFile(t, "edge.yaml", old)
	holds := func(want string) {
		t.Helper()
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("the file holds\n%s", got)
		}
	}
	if r := (<-start(t, "", old, "convert", "-f", "-").done).exits(0, "stdin:7: lost: spec.capacityReservePercent"); r.stdout != converted {
		t.Error(r)
	}
	run(t, "", "convert", "-f", filepath.Dir(path)).exits(0, "# Source: "+path+"\n"+converted)
	run(t, "", "convert", "-f", "-", "--write").exits(2, "standard input")
	run(t, "", "convert", "-f", path, "-f", writeFile(t, "bad.yaml", head+"  replicas: [\n"), "--write").exits(2, "bad.yaml", "line ")
	holds(old)
	run(t, "", "convert", "-f", path, "--write").exits(0, "garagecluster/edge converted from v1beta1 to v1beta2")
	run(t, "", "convert", "-f", path, "--write").exits(0, "Nothing to convert")
	holds(converted)
}
