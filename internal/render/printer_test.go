package render

import (
	"strings"
	"testing"
)

func TestAdviceWrapsProseAndNeverACommand(t *testing.T) {
	const command = "kubectl garage what-if garage --down host=worker-a -n storage"
	for text, want := range map[string]string{
		"see: kubectl get pods":                      "→ see: kubectl get pods\n",
		"spread the storage over at least 3 hosts":   "→ spread the storage over at\n  least 3 hosts\n",
		"for the details: " + command:                "→ for the details:\n  " + command + "\n",
		command:                                      "→ " + command + "\n",
		`echo '{"a": 1}' | kubectl create -f - -n a`: `→ echo '{"a": 1}' | kubectl create -f - -n a` + "\n",
	} {
		var out strings.Builder
		if (&Printer{Out: &out, Width: 30}).Advice("→ ", text); out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}

// Whatever the text, no control code gets through, and aiming it only adds the flags.
func FuzzText(f *testing.F) {
	f.Add("\x1b[32mINFO\x1b[0m \x1b]0;title\a\u009b\u202e run: kubectl get pods -n 'a b', then\r\n", 40)
	f.Fuzz(func(t *testing.T, text string, width int) {
		var out strings.Builder
		(&Printer{Out: &out, Width: width, Aim: Aim{"--context a"}}).Item(Bad("!"), text, text)
		relay := &Relay{Out: &out, Escape: true}
		_, _ = relay.Write([]byte(text))
		_ = relay.Close()
		if strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && unsafeRune(r) }) {
			t.Errorf("%q", &out)
		}
		const flag = "--context=\x00"
		if aimed := (Aim{flag}).Text(text); !strings.Contains(text, flag) && strings.ReplaceAll(aimed, " "+flag, "") != text {
			t.Errorf("%q became %q", text, aimed)
		}
	})
}
