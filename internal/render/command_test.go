package render

import (
	"bytes"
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
		"as in: kubectl garage cli^ -- status",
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

func TestAimChangesResultsButNoManifest(t *testing.T) {
	const command = "kubectl get pods -n a"
	for version, want := range map[string]int{resultVersion: 2, "v1": 0} {
		var document bytes.Buffer
		if err := JSON(&document, map[string]any{"apiVersion": version, "carriesOn": command, "data": map[string]string{"command": command}}); err != nil {
			t.Fatal(err)
		}
		if got := (Aim{"--context oslo"}).JSON(document.Bytes()); bytes.Count(got, []byte("--context oslo")) != want {
			t.Errorf("want %d commands aimed in %s", want, got)
		}
	}
}
