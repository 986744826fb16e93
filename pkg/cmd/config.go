package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/diff"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/nodeconfig"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [CLUSTER]",
		Short: "Print the operator's garage.toml, with secrets masked",
		Long: `Prints the file that is mounted in a node's Pod. Standard error says when other
nodes have another file, when the Pod does not run on it, and when it is older
than the spec.`,
		Example:           "  kubectl garage config -n storage\n  kubectl garage config garage --node garage-gateway-0 > garage.toml",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out, node := a.addReading(cmd), a.addOutput(cmd), a.addConfigNode(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		members, err := r.configured(cmd.Context(), optional(args), *node, func(members []*inspect.Member) []inspect.Query {
			return nodeconfig.RenderedQueries(members[0])
		})
		if err != nil {
			return err
		}
		rendered, err := nodeconfig.Show(members)
		if err != nil {
			return err
		}
		if out.structured() {
			return out.print(rendered)
		}
		defer rendered.Text(a.printer(a.ErrOut))
		return a.printFile(rendered.TOML)
	}
	return cmd
}

func (a *app) diffConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [CLUSTER]",
		Short: "Compare a hand-written garage.toml with the operator's, by meaning",
		Long: `Defaults, units, aliases and order do not count, and secrets are compared by
fingerprint. Differences are grouped by what they endanger, each with the spec
field that carries it over, and all of those as one patch.

The legacy file is taken from the Pod's ConfigMap or Secret when it is there.
With --rendered no cluster is needed.

Exit codes: 0 equivalent, 1 different, 2 could not tell.`,
		Example: `  kubectl garage diff config garage --legacy garage.toml
  kubectl garage diff config --legacy old.toml --rendered new.toml
  kubectl garage diff config --legacy garage.toml -o patch > patch.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	r, out, node, legacyFiles := a.addReading(cmd), a.addOutput(cmd, "patch"), a.addConfigNode(cmd), addLegacy(cmd)
	renderedFile := cmd.Flags().String("rendered", "", "compare with this `FILE` instead of a cluster's")
	cmd.MarkFlagsMutuallyExclusive("rendered", "from")
	cmd.MarkFlagsMutuallyExclusive("rendered", "node")
	compare := func(ctx context.Context, name string) (*nodeconfig.Report, error) {
		legacy, err := a.readLegacy(*legacyFiles)
		if err != nil {
			return nil, err
		}
		if *renderedFile != "" {
			if name != "" || len(legacy) != 1 || legacy[""].Config == nil {
				return nil, errors.New("--rendered goes with one --legacy FILE and no cluster")
			}
			rendered, err := a.readConfig(*renderedFile)
			if err != nil {
				return nil, err
			}
			return nodeconfig.CompareFiles(legacy[""], rendered, localSecret), nil
		}
		members, err := r.configured(ctx, name, *node, func(members []*inspect.Member) []inspect.Query { return nodeconfig.Queries(members[0].Cluster) })
		if err != nil {
			return nil, err
		}
		if overriding := nodeconfig.Overriding(members); len(overriding) > 0 {
			members = overriding
		}
		return nodeconfig.Compare(members, legacy, nil)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := compare(cmd.Context(), optional(args))
		if err != nil {
			return err
		}
		if out.value != "patch" {
			return cmp.Or(out.print(report), report.Err())
		}
		patch, err := report.Patch()
		if err != nil {
			return fmt.Errorf("%w; choose one with --node", err)
		}
		if patch == nil {
			patch = map[string]any{}
		}
		for _, reason := range report.LeftOut() {
			a.printer(a.ErrOut).Item(render.Warn("!"), reason)
		}
		return cmp.Or(render.JSON(a.Out, patch), report.Err())
	}
	return cmd
}

func (a *app) addConfigNode(cmd *cobra.Command) *string {
	node := cmd.Flags().String("node", "", "only this `NODE`, by its name or its Pod's")
	_ = cmd.RegisterFlagCompletionFunc("node", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeNames(inspect.Nodes.Collection)(cmd, nil, typed)
	})
	return node
}

func addLegacy(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("legacy", nil, "the hand-written garage.toml, as `FILE` or, repeated, as NODE=FILE; - is standard input")
}

// configured reads the members that have a Pod, and then the ConfigMaps and Secrets that follow names.
func (r *reading) configured(ctx context.Context, cluster, node string, follow func([]*inspect.Member) []inspect.Query) ([]*inspect.Member, error) {
	source, err := r.source()
	if err != nil {
		return nil, err
	}
	s, err := inspect.Read(ctx, source, inspect.ListAll(r.scope(), inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Pods.Collection)...)
	if err != nil {
		return nil, err
	}
	c, err := s.Select(r.scope(), cluster)
	if err != nil {
		return nil, err
	}
	members, err := nodeconfig.Members(c, node)
	if err != nil {
		return nil, err
	}
	return members, source.Extend(ctx, s, follow(members)...)
}

func (a *app) readLegacy(files []string) (nodeconfig.Legacy, error) {
	legacy := nodeconfig.Legacy{}
	for _, value := range files {
		node, file, found := strings.Cut(value, "=")
		if _, err := os.Stat(value); err == nil || !found {
			node, file = "", value
		}
		if legacy[node].Config != nil {
			return nil, errors.New("--legacy gives two files for the same nodes; use NODE=FILE")
		}
		given, err := a.readConfig(file)
		if err != nil {
			return nil, err
		}
		legacy[node] = given
	}
	return legacy, nil
}

func (a *app) readConfig(name string) (given nodeconfig.Given, err error) {
	file, err := input.Open(name, a.In)
	if err != nil {
		return given, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, diff.MaxSize+1))
	if err != nil {
		return given, err
	}
	config, err := diff.Parse(data)
	if err != nil {
		return given, fmt.Errorf("%s: %w", name, err)
	}
	return nodeconfig.Given{Name: name, Config: config}, nil
}

// localSecret reads a file that a garage.toml names, if this machine has it too.
func localSecret(path string) diff.Secret {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > diff.MaxSize {
		return diff.Secret{Source: path, Err: errors.New("its file is not on this machine; compare with the cluster instead")}
	}
	value, err := os.ReadFile(path) //nolint:gosec // only its fingerprint is shown
	return diff.Secret{Source: path, Value: value, Err: err}
}

// printFile writes a file's text byte for byte, except that a terminal gets no control codes.
func (a *app) printFile(text string) error {
	if printers.IsTerminal(a.Out) {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = render.Escape(strings.TrimSuffix(line, "\r"))
		}
		text = strings.Join(lines, "\n")
	}
	_, err := io.WriteString(a.Out, text)
	return err
}
