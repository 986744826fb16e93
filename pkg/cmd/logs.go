package cmd

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/internal/logs"
	"github.com/kubectl-garage/kubectl-garage/internal/podio"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

const (
	// followTail is the default --tail with -f, and logRetry the pause before a log that ended is opened again.
	followTail = 10
	logRetry   = 2 * time.Second
)

type logsCommand struct {
	*app
	output             output
	selection          logs.Selection
	options            podio.LogOptions
	follow, timestamps bool
}

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [CLUSTER]",
		Short: "Show the logs of a cluster's nodes, or the operator's about it",
		Long: `Merges the logs by time, each line after its node's name. The operator's log is
narrowed to this cluster and its nodes, buckets and keys. With -f it follows
restarted containers, replaced Pods and new nodes.`,
		Example: `  kubectl garage logs --since 10m
  kubectl garage logs --operator -f
  kubectl garage logs --node garage-storage-1 --previous`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Clusters.Collection),
	}
	l, flags := &logsCommand{app: a, output: a.addOutput(cmd)}, cmd.Flags()
	flags.StringSliceVar(&l.selection.Nodes, "node", nil, "show these `NODES` instead of all")
	flags.BoolVar(&l.selection.Operator, "operator", false, "show the operator instead of all nodes")
	flags.BoolVarP(&l.follow, "follow", "f", false, "keep showing new lines until Ctrl-C")
	flags.BoolVarP(&l.options.Previous, "previous", "p", false, "show each container's run before its last restart")
	flags.BoolVar(&l.timestamps, "timestamps", false, "put the kubelet's time before each line")
	flags.DurationVar(&l.options.Since, "since", 0, "only lines newer than this")
	tail := flags.Int("tail", -1, fmt.Sprintf("only the last `N` lines of each Pod; with -f and no --since, %d", followTail))
	a.completeFlag(cmd, "node", inspect.Nodes.Resource)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case l.follow && l.options.Previous:
			return errors.New("--previous does not go with --follow: that run has ended")
		case l.options.Since < 0 || *tail < -1:
			return errors.New("--since and --tail must not be negative")
		case *tail >= 0:
			l.options.Tail = tail
		case l.follow && !flags.Changed("tail") && l.options.Since == 0:
			l.options.Tail = new(followTail)
		}
		return l.run(cmd.Context(), optional(args))
	}
	return cmd
}

func (l *logsCommand) run(ctx context.Context, name string) error {
	server, err := l.server()
	if err != nil {
		return err
	}
	queries := inspect.ListAll(l.namespace(), memberCollections()...)
	if l.selection.Operator {
		// Buckets and keys may sit in other namespaces, where they may well be forbidden.
		queries = append(queries, inspect.ListAll("", inspect.OperatorPods.Collection, inspect.OperatorLeases.Collection, inspect.Buckets.Collection, inspect.Keys.Collection)...)
	}
	s, err := inspect.Read(ctx, server, queries...)
	if err != nil {
		return err
	}
	c, err := s.Select(l.namespace(), name)
	if err != nil {
		return err
	}
	pods, err := podio.New(server.Config)
	if err := cmp.Or(err, l.selection.Check(c)); err != nil {
		return err
	}
	sources := l.selection.Sources(c)
	if len(sources) == 0 && !l.follow {
		return fmt.Errorf("there is no Pod to read a log from; see %s", c.Command("status"))
	}
	out, forbidden := bufio.NewWriterSize(l.Out, 64<<10), false
	emit := l.emitter(out, sources)
	merger := &logs.Merger{Open: pods.Log, Options: l.options, Retry: logRetry, Emit: emit, Warn: func(err error) {
		forbidden = forbidden || kube.CauseOf(server.Explain(err, "get", kube.Target{})) == kube.Forbidden
		l.printer(l.ErrOut).Line("warning: %v", err)
	}}
	failed := merger.Backlog(ctx, sources)
	switch err := out.Flush(); {
	case err != nil:
		return err
	case failed > 0 && (forbidden || !l.follow):
		return exit.CannotRun
	case !l.follow:
		return ctx.Err()
	}
	ctx, stop := context.WithCancel(ctx)
	defer merger.Wait()
	defer stop()
	merger.Emit = func(line logs.Line) {
		if emit(line); out.Flush() != nil {
			stop()
		}
	}
	merger.Follow(ctx, sources)
	_ = server.Follow(ctx, s, func() bool { // Ctrl-C is how it ends
		if now := s.Cluster(api.RefTo(c)); now != nil {
			merger.Follow(ctx, l.selection.Sources(now))
		} else {
			err = fmt.Errorf("%s was deleted", c.Object())
		}
		return err != nil
	})
	return err
}

// emitter writes text, one JSON object for each line, or one YAML document. The writer keeps its first error.
func (l *logsCommand) emitter(out *bufio.Writer, sources []logs.Source) func(logs.Line) {
	switch l.output.value {
	case "json":
		encoder := json.NewEncoder(out)
		return func(line logs.Line) { _ = encoder.Encode(line) }
	case "yaml":
		return func(line logs.Line) {
			_, _ = out.WriteString("---\n")
			_ = render.YAML(out, line)
		}
	}
	p, width := l.printer(l.Out), 0
	p.Out, p.Aim = out, nil // a log is passed on as it is
	for _, source := range sources {
		width = max(width, len(source.Name))
	}
	return func(line logs.Line) {
		prefix := fmt.Sprintf("%-*s", width, line.Source)
		if l.timestamps && !line.Time.IsZero() {
			prefix += " " + line.Time.Format("2006-01-02T15:04:05.000000Z07:00")
		}
		p.Line("%s %s", render.Faint(prefix), render.Verbatim(line.Text))
	}
}
