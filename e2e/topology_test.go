//go:build e2e

package e2e

import (
	"maps"
	"testing"
)

func TestTopologyMigrationsKeepEveryNode(t *testing.T) {
	t.Parallel()
	s := newSite(t, `replication: {factor: 1}, storage: {replicas: 2, metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	before := s.healthy(2)
	s.garage(3, "migrate", "replication-factor", "--factor=3", "--confirm=garage")
	s.garage(0, "migrate", "replication-factor", "--factor=2", "--confirm=garage", "--wait=false")
	s.garage(0, "migrate", "replication-factor", "--yes", "--timeout=20m")
	s.garage(0, "migrate", "layout-policy", "--confirm=garage", "--timeout=10m")
	if after := s.healthy(2); !maps.Equal(before, after) {
		t.Errorf("the IDs were %v, and are %v", before, after)
	}
	if got := s.kubectl("", "get", "garagecluster/garage", "-o", "jsonpath={.spec.replication.factor} {.spec.layoutPolicy}{.status.factorMigration}"); got != "2 Manual" {
		t.Errorf("want factor 2, Manual and no record, got %q", got)
	}
}
