//go:build e2e

package e2e

import (
	"maps"
	"path/filepath"
	"testing"
)

func TestRestoreADeletedClusterOntoItsClaims(t *testing.T) {
	t.Parallel()
	s := newSite(t, `replication: {factor: 2}, storage: {replicas: 2, metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	before := s.healthy(2)
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	s.garage(0, "backup", "--plaintext", "--to", file)
	s.kubectl("", "delete", "garagecluster/garage", "--timeout=10m")
	s.kubectl("", "wait", "--for=delete", "secret/garage-rpc-secret", "garagenode/garage-storage-0", "garagenode/garage-storage-1", "--timeout=10m")
	s.garage(1, "verify", file)
	s.garage(3, "restore", file, "--empty-store", "--confirm=garage")
	s.garage(0, "restore", file, "--yes", "--timeout=15m")
	if after := s.healthy(2); !maps.Equal(before, after) {
		t.Errorf("the node IDs were %v and are %v", before, after)
	}
}
