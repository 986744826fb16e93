package cmd_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
	"github.com/kubectl-garage/kubectl-garage/pkg/rights"
)

func commandTree() *cobra.Command { return cmd.New("test", nil, genericiooptions.IOStreams{}) }

func pathOf(command *cobra.Command) string {
	return strings.TrimPrefix(command.CommandPath(), "kubectl garage ")
}

func commandIn(args []string) string {
	command, _, _ := commandTree().Find(args)
	return pathOf(command)
}

// leastUser returns the kubeconfig of a user with exactly the roles that rbac prints for a command
// line. Any request of theirs that RBAC refuses fails the test, even one the command can do without.
func leastUser(t *testing.T, st *testenv.State, args []string) string {
	t.Helper()
	ask := []string{"rbac", "--for", commandIn(args), "-o", "json"}
	for _, flag := range []string{"--live", "-A"} {
		if slices.Contains(args, flag) {
			ask = append(ask, flag)
		}
	}
	var roles rights.Roles
	run(t, st.Kubeconfig, ask...).exits(0).decode(&roles)
	rules := map[string][]rbacv1.PolicyRule{}
	for _, role := range roles.Items {
		rules[role.Kind] = role.Rules
	}
	config, err := clientcmd.BuildConfigFromFlags("", st.User(rules["Role"], rules["ClusterRole"]...))
	if err != nil {
		t.Fatal(err)
	}
	return proxyAs(t, st, config, func(response *http.Response) error {
		if r := response.Request; response.StatusCode == http.StatusForbidden {
			t.Errorf("the role of %q lacks %s %s", commandIn(args), r.Method, r.URL.RequestURI())
		}
		return nil
	}, func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) })
}

func TestReadingCommandsUnderTheirLeastRole(t *testing.T) {
	t.Parallel()
	st := testenv.LoadAlone(t, "healthy")
	saved := filepath.Join(t.TempDir(), "backup.tar.gz")
	// No operator runs here, so reading its log ends with 2 after the request has been allowed.
	for _, c := range []struct {
		line string
		code int
	}{
		{"status", 0}, {"status -A --live", 0}, {"nodes", 0}, {"layout", 0}, {"conditions", 0}, {"version", 0}, {"doctor", 0},
		{"what-if --down host=worker-a", 1}, {"config", 0}, {"diff config --legacy " + writeFile(t, "old.toml", "replication_factor = 1"), 1},
		{"bucket list", 0}, {"key list", 0}, {"key credentials photos-app", 0}, {"logs --operator", 2},
		{"backup --plaintext --to " + saved, 0}, {"verify " + saved, 0}, {"report --to " + saved + ".report", 0}, {"upgrade check", 0},
	} {
		args := strings.Fields(c.line)
		if r := run(t, leastUser(t, st, args), args...).lacks("forbidden"); r.code != c.code {
			t.Errorf("want exit %d:\n%s", c.code, r)
		}
	}
}

func TestRBACCoversEveryCommand(t *testing.T) {
	t.Parallel()
	table := rights.Table()
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if _, listed := table[pathOf(command)]; !listed && !command.HasSubCommands() {
			t.Errorf("%q has no entry", pathOf(command))
		}
		delete(table, pathOf(command))
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(commandTree())
	for path := range table {
		t.Errorf("%q is no command", path)
	}

	run(t, "", "rbac", "--for", "status", "nodes", "-n", "storage").exits(0, "kind: Role\n", "namespace: storage", "kind: ClusterRole").
		lacks("secrets", "exec", "patch", "create", "delete", "*")
	run(t, "", "rbac", "--for", "status", "cycle", "node", "-A").exits(0, "patch").lacks("kind: Role\n", "delete")
	run(t, "", "rbac", "--for", "convert").exits(0, "No rights")
	run(t, "", "rbac", "--for", "nope").exits(2, `no command "nope"`)
}
