package check_test

import (
	"slices"
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/replay"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
)

// An operation that goes well raises no alarm at any moment, beyond the state it starts from or stops in.
func TestNoAlarmOverWorkThatGoesWell(t *testing.T) {
	for trace, expected := range map[string][]string{
		"cycle-auto":           nil,
		"cycle-manual":         nil,
		"auto-to-manual":       nil,
		"two-resource-gateway": {"cluster-deleting"},
		"drain":                {"drain-prepared"},
		"rpc-secret":           {"rpc-blocked", "rpc-proof-ready"},
		"factor":               {"factor-record-left", "request-armed"},
		"sts-direct":           {"sts-blocked", "request-armed"},
	} {
		t.Run(trace, func(t *testing.T) {
			t.Parallel()
			seen := map[string]bool{}
			for state := range replay.States(t, trace) {
				for _, c := range state.Clusters() {
					for _, f := range check.Run(c, check.Status()) {
						if f.Severity != check.Info && !slices.Contains(expected, f.ID) && !seen[f.ID+f.Object] {
							seen[f.ID+f.Object] = true
							t.Errorf("%s: %s: %s", state.Now.Format("15:04:05"), f.ID, f.Message)
						}
					}
				}
			}
		})
	}
}
