package cmd_test

import (
	"testing"

	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/whatif"
)

// A volume or a capacity that a flag accepts is one that Garage can use.
func FuzzSizesInFlags(f *testing.F) {
	for _, seed := range []string{"500Gi,class=bulk-hdd", "claim=a,path=/b,read-only", "rack:a:2TiB", "a:1e18", "500m", "a:1e999999999", "1e-999999999", "a:1Ei"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := node.ParseVolume(text); err == nil && (v.Size == nil && v.ExistingClaim == "" || v.Size != nil && v.Size.Value() < 1024) {
			t.Errorf("%q gave the size %v", text, v.Size)
		}
		if s, err := whatif.Parse(nil, nil, []string{text}); err == nil && (s.Add[0].Zone == "" || s.Add[0].Capacity < 1024) {
			t.Errorf("%q gave %+v", text, s.Add[0])
		}
	})
}
