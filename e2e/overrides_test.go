//go:build e2e

package e2e

import (
	"maps"
	"os"
	"strings"
	"testing"
)

// Admission refuses to create an override, so these need clusters left from operator v0.6.
func TestMigrateOverrides(t *testing.T) {
	for variable, args := range map[string][]string{
		"LEGACY_ENV_NAMESPACE":    {"migrate", "env", "--yes"},
		"LEGACY_CONFIG_NAMESPACE": {"migrate", "config", "--yes", "--legacy", os.Getenv("LEGACY_CONFIG_FILE")},
		"LEGACY_RPC_NAMESPACE":    {"migrate", "rpc-secret", "--yes"},
	} {
		t.Run(args[1], func(t *testing.T) {
			t.Parallel()
			s := site{t, os.Getenv(variable)}
			if s.namespace == "" {
				t.Skipf("set %s to a namespace whose cluster, named garage, needs this migration, and LEGACY_CONFIG_FILE to its garage.toml if it has one", variable)
			}
			if out := s.garage(1, "status"); !strings.Contains(out, "migrate "+args[1]) {
				t.Fatalf("the cluster is not blocked:\n%s", out)
			}
			before := map[string]string{}
			for pair := range strings.FieldsSeq(s.kubectl("", "get", "garagenodes", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.nodeId} {end}`)) {
				name, id, _ := strings.Cut(pair, "=")
				before[name] = id
			}
			s.garage(0, append(args, "--wait=false")...)
			s.garage(0, append(args, "--timeout=30m")...)
			if after := s.healthy(len(before)); !maps.Equal(before, after) {
				t.Errorf("the IDs were %v and are %v", before, after)
			}
			if args[1] == "config" {
				s.garage(0, "diff", "config", "--legacy", os.Getenv("LEGACY_CONFIG_FILE"))
			}
		})
	}
}
