//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestCycleResumes(t *testing.T) {
	t.Parallel()
	s := newSite(t, `replication: {factor: 1}, storage: {replicas: 1, metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	before := s.healthy(1)
	s.garage(4, "cycle", "node", "garage-storage-0", "--yes", "--timeout=3m")
	out := s.garage(0, "cycle", "node", "garage-storage-0", "--yes", "--timeout=45m")
	old, replacement := before["garage-storage-0"], s.healthy(1)["garage-storage-0-cycle"]
	if len(replacement) != 64 || replacement == old || !strings.Contains(out, old) || !strings.Contains(out, replacement) {
		t.Errorf("want the IDs %s and %s in:\n%s", old, replacement, out)
	}
}
