package render

import (
	"strings"
	"testing"
)

func TestAimFindsWhereEachCommandEnds(t *testing.T) {
	// The flags belong at each ^.
	for _, marked := range []string{
		"kubectl get deployments,pods -n a^",
		"carry on with kubectl garage cycle node x -n a^, or give up with kubectl garage drain node y -n a^.",
		"kubectl garage cli g -n a^ -- layout config -r 2",
		Kubectl("it's", "patch", "x", "-p", `{"a": "it's -n b, c"}`) + "^",
		"echo '{}' | kubectl create -f - -n a^",
		"kubectl garage migrate stored-versions^, before the upgrade",
		"to look everywhere: kubectl garage status -A^",
		"only kubectl garage backup saves all that a restore needs",
		"see kubectl garage status --help",
		"kubectl garage cycle node x --context=oslo -n a",
	} {
		text, want := strings.ReplaceAll(marked, "^", ""), strings.ReplaceAll(marked, "^", " --context oslo")
		if got := (Aim{"--context oslo"}).Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
