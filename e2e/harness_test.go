//go:build e2e

// Package e2e runs the procedures against the cluster that KUBECONFIG names. It needs
// garage-operator v0.7 or later and a default storage class, and works in namespaces of its own.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

// site is a namespace with one GarageCluster named garage.
type site struct {
	t         *testing.T
	namespace string
}

// newSite creates a cluster from the fields of its spec, in flow YAML, and deletes it when the test passes.
func newSite(t *testing.T, spec string) site {
	s := site{t, "garage-e2e-" + strings.ToLower(rand.Text()[:6])}
	s.kubectl("", "create", "namespace", s.namespace)
	t.Cleanup(func() {
		if !t.Failed() {
			s.kubectl("", "delete", "garagecluster", "--all", "--timeout=10m")
			s.kubectl("", "delete", "namespace", s.namespace, "--wait=false")
		}
	})
	s.kubectl("", "create", "secret", "generic", "admin", "--from-literal=admin-token="+rand.Text())
	s.apply(`{apiVersion: garage.rajsingh.info/v1beta2, kind: GarageCluster, metadata: {name: garage}, spec: {image: "%s", zone: a,
admin: {adminTokenSecretRef: {name: admin, key: admin-token}}, %s}}`, cmp.Or(os.Getenv("GARAGE_IMAGE"), "dxflrs/garage:v2.2.0"), spec)
	s.kubectl("", "wait", "garagecluster/garage", "--for=jsonpath={.status.observedGeneration}", "--timeout=10m")
	return s
}

func (s site) apply(format string, args ...any) {
	s.t.Helper()
	s.kubectl("---\n"+fmt.Sprintf(format, args...), "apply", "-f", "-")
}

func (s site) kubectl(stdin string, args ...string) string {
	s.t.Helper()
	command := exec.Command("kubectl", append([]string{"-n", s.namespace}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// try runs the plugin, and returns its exit code and standard output.
func (s site) try(ctx context.Context, args ...string) (int, string) {
	var stdout, stderr bytes.Buffer
	code := cmd.Run(ctx, "e2e", append([]string{"-n", s.namespace}, args...), genericiooptions.IOStreams{In: strings.NewReader(""), Out: &stdout, ErrOut: &stderr})
	if stderr.Len() > 0 {
		s.t.Logf("kubectl garage %s\n%s", strings.Join(args, " "), &stderr)
	}
	return code, stdout.String()
}

// garage runs the plugin and requires an exit code.
func (s site) garage(want int, args ...string) string {
	s.t.Helper()
	code, out := s.try(s.t.Context(), args...)
	if code != want {
		s.t.Fatalf("kubectl garage %s: exit %d, want %d\n%s", strings.Join(args, " "), code, want, out)
	}
	return out
}

// healthy waits until Garage and the operator agree that the cluster is, and returns its nodes' IDs.
func (s site) healthy(nodes int) map[string]string {
	s.t.Helper()
	var out string
	for deadline := time.Now().Add(15 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Second) {
		var status view.Status
		if _, out = s.try(s.t.Context(), "status", "garage", "--live", "-o", "json"); json.Unmarshal([]byte(out), &status) != nil {
			continue
		}
		if c := status.Clusters[0]; c.Verdict == check.Healthy && c.Live != nil && len(c.Nodes) == nodes {
			s.kubectl("", "wait", "garagecluster/garage", "--for=condition=Ready", "--timeout=10m")
			ids := map[string]string{}
			for _, n := range c.Nodes {
				ids[n.Name] = n.ID
			}
			return ids
		}
	}
	s.t.Fatalf("the cluster did not become healthy:\n%s", out)
	return nil
}
