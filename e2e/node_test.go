//go:build e2e

package e2e

import "testing"

func TestScaleUpAndDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, `replication: {factor: 1}, storage: {replicas: 1, metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	before := s.healthy(1)
	s.garage(3, "scale", "--storage=0", "--yes")
	s.garage(0, "scale", "--storage=2", "--yes", "--timeout=15m")
	s.healthy(2)
	s.garage(0, "scale", "--storage=1", "--yes", "--timeout=45m")
	if after := s.healthy(1); after["garage-storage-0"] != before["garage-storage-0"] {
		t.Errorf("the wrong node stayed: %v, then %v", before, after)
	}
}

func TestManualNodesFromFirstToReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, `layoutPolicy: Manual, replication: {factor: 2}, storage: {metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	s.garage(0, "add", "node", "a", "--zone=a", "--data=1Gi", "--metadata=1Gi", "--yes", "--timeout=15m")
	s.garage(0, "add", "node", "b", "--zone=b", "--data=1Gi", "--data=1Gi", "--metadata=1Gi", "--yes", "--timeout=15m")
	s.healthy(2)
	s.garage(3, "drain", "node", "a", "--delete", "--yes")
	s.garage(0, "replace", "node", "b", "c", "--yes", "--timeout=45m")
	if ids := s.healthy(2); ids["c"] == "" || ids["b"] != "" {
		t.Errorf("want c in the place of b, got %v", ids)
	}
}
