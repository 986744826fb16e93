package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/podio"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func (a *app) garageCLICommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cli [CLUSTER] -- ARGS...",
		Short: "Run Garage's own CLI in a healthy Pod",
		Long: `Runs /garage ARGS in a ready Pod, by preference a storage node's, and exits with
its code. Nothing is checked: this is Garage with full rights, and the operator
may undo what it changes. It takes the right to create pods/exec.`,
		Example:           "  kubectl garage cli -- status\n  kubectl garage cli --node garage-storage-1 -- worker list",
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	node := cmd.Flags().String("node", "", "run in the Pod of this `NODE`")
	stdin := cmd.Flags().BoolP("stdin", "i", false, "pass standard input on")
	a.completeFlag(cmd, "node", inspect.Nodes.Resource)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < 0 || dash > 1 || dash == len(args) {
			return errors.New("put Garage's arguments after --, as in: kubectl garage cli -- status")
		}
		_, clusters, err := (&reading{app: a}).clusters(cmd.Context(), optional(slices.Clone(args[:dash])), memberCollections()...)
		if err != nil {
			return err
		}
		pod, err := cliPod(clusters[0], *node)
		if err != nil {
			return err
		}
		server, _ := a.server() // it has just been read from
		pods, err := podio.New(server.Config)
		if err != nil {
			return err
		}
		var in io.Reader
		if *stdin {
			in = a.In
		}
		stdout, stderr := asText(a.Out), asText(a.ErrOut)
		code, err := pods.Exec(cmd.Context(), podio.Container{Namespace: pod.Namespace, Pod: pod.Name, Name: api.GarageContainer},
			append([]string{"/garage"}, args[dash:]...), in, stdout, stderr)
		switch err := cmp.Or(err, stdout.Close(), stderr.Close()); {
		case err != nil:
			return fmt.Errorf("cannot run Garage's CLI in %s: %w", inspect.Pods.Object(pod.Name), err)
		case code != 0:
			return exit.Code(code)
		}
		return nil
	}
	return cmd
}

// cliPod picks one Pod and never tries a second, because the command may change something.
func cliPod(c *inspect.Cluster, node string) (*corev1.Pod, error) {
	if err := c.Snapshot.Unread(inspect.Pods.Collection); err != nil {
		return nil, err
	}
	if node == "" {
		pods := append(c.AdminPods(), cmp.Or(c.Store, c).AdminPods()...)
		if len(pods) == 0 {
			return nil, fmt.Errorf("%s has no Garage Pod that is ready; see %s", c.Name, c.Command("status"))
		}
		return pods[0], nil
	}
	switch m := c.Member(node); {
	case m == nil:
		return nil, fmt.Errorf("%s has no node %q; see %s", c.Name, node, c.Command("nodes"))
	case !inspect.PodReady(m.Pod):
		return nil, fmt.Errorf("the Pod of %s %s", node, inspect.TroubleOf(m.Pod, c.Snapshot.Now).Text)
	default:
		return m.Pod, nil
	}
}

// asText keeps the control codes in names and tags from a terminal. A pipe gets the bytes as they are.
func asText(out io.Writer) io.WriteCloser {
	return &render.Relay{Out: out, Escape: printers.IsTerminal(out)}
}
