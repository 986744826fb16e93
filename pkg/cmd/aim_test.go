package cmd_test

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func TestPrintedCommandsReachTheSameCluster(t *testing.T) {
	t.Parallel()
	kubeconfig := emptyFile(t)
	args := []string{"status", "--from", testenv.Recording(t, "pod-down"), "--context=a b", "--cluster=c", "--user=u", "--as=me", "--as-group=x", "--as-group=y",
		"-s", "https://name:planted@127.0.0.1:1", "--token=planted"}
	aim := " --kubeconfig " + kubeconfig + " --context 'a b' --cluster c --server https://127.0.0.1:1 --user u --as me --as-group x --as-group y"
	run(t, kubeconfig, args...).exits(1, "-n storage"+aim+"\n").lacks("planted")
	run(t, kubeconfig, append(args, "-o", "xml")...).exits(2, "status --help\n")
	run(t, kubeconfig, append(args, "-s", "https://127.0.0.1:1/sites/a@b")...).exits(1, "--server https://127.0.0.1:1/sites/a@b")
	for _, format := range []string{"json", "yaml"} {
		var status view.Status
		r := run(t, kubeconfig, append(args, "-o", format)...).lacks("planted")
		if err := yaml.Unmarshal([]byte(r.stdout), &status); err != nil || !strings.HasSuffix(status.Findings[0].Remedy, aim) {
			t.Errorf("%v:\n%s", err, r)
		}
	}

	st := testenv.Load(t, "healthy")
	run(t, st.Kubeconfig, "key", "credentials", "nobody").exits(2, "key list -n "+st.Name+" --kubeconfig "+st.Kubeconfig)
	kubeconfig = proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Authorization")
		server.ServeHTTP(w, r)
	})
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	run(t, kubeconfig, "cycle", "node", "garage-storage-0", "--yes", "--wait=false", "--without-live-checks", "--server", strings.Replace(config.Host, "://", "://name:planted@", 1)).
		exits(0, "To continue", "--server "+config.Host).
		lacks("planted")
}
