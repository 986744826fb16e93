//go:build e2e

package e2e

import (
	"maps"
	"os"
	"strings"
	"testing"
)

// Admission refuses to create an override, so this needs a cluster left from operator v0.6.
func TestMigrateRPCSecret(t *testing.T) {
	t.Parallel()
	s := site{t, os.Getenv("LEGACY_RPC_NAMESPACE")}
	if s.namespace == "" {
		t.Skip("set LEGACY_RPC_NAMESPACE to a namespace whose cluster, named garage, overrides GARAGE_RPC_SECRET")
	}
	if out := s.garage(1, "status"); !strings.Contains(out, "[rpc-blocked]") {
		t.Fatalf("the cluster is not blocked:\n%s", out)
	}
	before := map[string]string{}
	for pair := range strings.FieldsSeq(s.kubectl("", "get", "garagenodes", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.nodeId} {end}`)) {
		name, id, _ := strings.Cut(pair, "=")
		before[name] = id
	}
	s.garage(0, "migrate", "rpc-secret", "--yes", "--wait=false")
	s.garage(0, "migrate", "rpc-secret", "--yes", "--timeout=30m")
	if after := s.healthy(len(before)); !maps.Equal(before, after) {
		t.Errorf("the IDs were %v and are %v", before, after)
	}
}
