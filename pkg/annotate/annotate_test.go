package annotate

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

func TestNormalize(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for _, test := range []struct{ key, text, want, problem string }{
		{TriggerSnapshot, "", "true", ""},
		{TriggerSnapshot, "TRUE", "true", ""},
		{SkipDeadNodes, "false", "", "--withdraw"},
		{CleanupMPU, "0", "", "only value is true"},
		{TriggerRepair, "blocks", "Blocks", ""},
		{TriggerRepair, "block-refs", "BlockRefs", ""},
		{TriggerRepair, "Scrub", "", "not one of Tables"},
		{ScrubCommand, " Pause\n", "pause", ""},
		{RetryBlockResync, "true", "true", ""},
		{RetryBlockResync, "nothex", "", "64 hex"},
		{PurgeBlocks, strings.ToUpper(a) + ", " + b + "\r\n" + a, a + "," + b, ""},
		{PurgeBlocks, a + "," + b[1:], "", "64 hex"},
		{PurgeBlocks, "true", "", "64 hex"},
		{PurgeBlocks, ",", "", "at least one"},
		{ConnectNodes, a + "@[fd00::1]:3901 " + b + "@garage.example:3901", a + "@[fd00::1]:3901," + b + "@garage.example:3901", ""},
		{ConnectNodes, a + "@garage.example", "", "not ID@HOST:PORT"},
		{ConnectNodes, a + "@garage.example:65536", "", "port"},
		{ConnectNodes, "abcd@garage.example:3901", "", "node ID"},
		{CleanupMPUOlderThan, "7d", "168h", ""},
		{CleanupMPUOlderThan, "1d12h", "36h", ""},
		{CleanupMPUOlderThan, "90m", "1h30m0s", ""},
		{CleanupMPUOlderThan, "1d5", "", "not an age"},
		{CleanupMPUOlderThan, "7", "", "not an age"},
		{CleanupMPUOlderThan, "999999d", "", "not an age"},
		{CleanupMPUOlderThan, "500ms", "", "at least 1s"},
		{CleanupMPUOlderThan, "-1h", "", "at least 1s"},
		{VerifyRedundancy, "2026-01-01", "2026-01-01", ""},
		{VerifyRedundancy, "false", "", "one word"},
		{NodeLocalOutOfService, "pool/worker-a", "pool/worker-a", ""},
		{NodeLocalReplaceIdentity, "pool/worker-a", "", "POOL/NODE/ID"},
	} {
		all := Catalogue()
		got, err := all[slices.IndexFunc(all, func(r *Request) bool { return r.Key == test.key })].Normalize(test.text)
		if got != test.want || (err == nil) != (test.problem == "") || err != nil && !strings.Contains(err.Error(), test.problem) {
			t.Errorf("%s=%q gives %q, %v; want %q, %q", test.key, test.text, got, err, test.want, test.problem)
		}
	}
}

func TestArmed(t *testing.T) {
	var got []string
	for _, pending := range Armed(api.KindCluster, map[string]string{
		SkipDeadNodes: "false", ForceLayoutApply: api.True, Drain: api.True, RecoverStorageRollout: "1", CleanupMPU: api.True, "example.com/x": api.True,
	}) {
		got = append(got, pending.Name+"="+pending.Value)
	}
	if diff := cmp.Diff([]string{"skip-dead-nodes=false", "force-layout-apply=true"}, got); diff != "" {
		t.Error(diff)
	}
}
