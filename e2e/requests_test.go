//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestRequests(t *testing.T) {
	t.Parallel()
	s := newSite(t, `replication: {factor: 1}, storage: {replicas: 1, metadata: {size: 1Gi}, data: {size: 1Gi}}`)
	s.apply(`{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageBucket, metadata: {name: photos}, spec: {clusterRef: {name: garage}}}`)
	id := s.healthy(1)["garage-storage-0"]
	s.kubectl("", "wait", "garagebucket/photos", "--for=condition=Ready", "--timeout=10m")
	says := func(code int, line, want string) {
		t.Helper()
		if out := s.garage(code, strings.Fields(line)...); !strings.Contains(out, want) {
			t.Errorf("kubectl garage %s: want %q in:\n%s", line, want, out)
		}
	}
	says(0, "snapshot --yes", "has made a snapshot")
	says(0, "snapshot --yes", "has made a snapshot")
	says(0, "repair blocks --yes", "was started")
	says(0, "cli -- worker list", "Block repair worker")
	says(0, "scrub start --yes", "told to start")
	says(0, "blocks list", "No block is in error")
	says(0, "blocks retry --yes", "no node had such a block")
	says(3, "blocks purge --confirm=garage "+strings.Repeat("a", 64), "no node knows the block")
	says(0, "bucket cleanup-uploads photos --older-than 7d --yes", "older than 168h")

	says(0, "cli -- layout assign --zone staged --capacity 2G "+id, "")
	says(0, "layout revert --dry-run", "zone staged")
	says(0, "layout revert --confirm=garage", "were discarded")
	says(0, "layout revert --confirm=garage", "nothing to do")

	says(1, "cli -- bucket info no-such-bucket", "")
	says(0, "logs", "garage-storage-0")
	says(0, "logs --operator", s.namespace)
}
