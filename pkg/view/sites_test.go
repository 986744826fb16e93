package view

import (
	"testing"

	"github.com/kubectl-garage/kubectl-garage/pkg/check"
)

func TestASitesCommandsNameItsContext(t *testing.T) {
	for remedy, want := range map[string]string{
		"kubectl garage logs -n storage": "kubectl garage logs -n storage --context oslo",
		"kubectl garage upgrade check":   "kubectl garage upgrade check --context oslo",
		"grow its volume":                "grow its volume",
	} {
		if got := NewSites([]Site{{Context: "oslo", findings: []check.Finding{{Remedy: remedy}}}}).Findings[0].Remedy; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
