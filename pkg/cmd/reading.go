package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// reading is the flags of a command that only looks: --from, and those it asks for.
type reading struct {
	*app
	cmd       *cobra.Command
	from      string
	all, live bool
	liveWith  inspect.LiveOptions
}

func (a *app) addReading(cmd *cobra.Command) *reading {
	r := &reading{app: a, cmd: cmd}
	cmd.Flags().StringVar(&r.from, "from", "", "read a backup, a report or saved objects from `FILE` instead of a cluster; - is standard input")
	a.addIdentity(cmd)
	return r
}

// withAll adds -A.
func (r *reading) withAll() *reading {
	r.cmd.Flags().BoolVarP(&r.all, "all-namespaces", "A", false, "look in every namespace")
	return r
}

// withLive adds --live.
func (r *reading) withLive() *reading {
	r.cmd.Flags().BoolVar(&r.live, "live", false, "also ask Garage's Admin API, through a port-forward")
	r.cmd.Flags().BoolVar(&r.liveWith.DialEndpoint, "dial-endpoint", false, "let --live send a handle's Admin token to the URL in its spec")
	return r
}

// scope is the namespace to look in, or empty for all. A file has no current namespace.
func (r *reading) scope() string {
	switch {
	case r.all:
		return ""
	case r.from != "":
		return *r.config.Namespace
	}
	return r.namespace()
}

func (r *reading) source() (inspect.Source, error) {
	switch {
	case r.from == "":
		return r.server()
	case r.live:
		return nil, errors.New("--live needs a cluster, so it does not go with --from")
	}
	file, err := r.openFile(r.cmd.Context(), r.from)
	if err != nil {
		return nil, err
	}
	return file.Saved, nil
}

// snapshot reads the collections in one wave.
func (r *reading) snapshot(ctx context.Context, collections ...*inspect.Collection) (*inspect.Snapshot, error) {
	source, err := r.source()
	if err != nil {
		return nil, err
	}
	s, err := inspect.Read(ctx, source, inspect.Glance(inspect.ListAll(r.scope(), collections...)...)...)
	if err == nil && slices.Contains(collections, inspect.Clusters.Collection) {
		err = s.Unread(inspect.Clusters.Collection) // a file may lack the namespace
	}
	return s, err
}

// clusters reads the collections and picks the cluster of that name, the only one, or with -A all.
func (r *reading) clusters(ctx context.Context, name string, collections ...*inspect.Collection) (*inspect.Snapshot, []*inspect.Cluster, error) {
	s, err := r.snapshot(ctx, collections...)
	if err != nil {
		return nil, nil, err
	}
	clusters, err := r.pick(s, name)
	if err == nil {
		r.askGarage(ctx, clusters)
	}
	return s, clusters, err
}

func (r *reading) pick(s *inspect.Snapshot, name string) ([]*inspect.Cluster, error) {
	if r.all && name == "" {
		return s.Clusters(), nil
	}
	c, err := s.Select(r.scope(), name)
	return []*inspect.Cluster{c}, err
}

// askGarage follows a read that succeeded, so the server is there.
func (r *reading) askGarage(ctx context.Context, clusters []*inspect.Cluster) {
	if r.live {
		server, _ := r.server()
		server.AskGarage(ctx, clusters, r.liveWith)
	}
}

// warnOfGaps says on standard error what a result that has no findings could not take into account.
func (r *reading) warnOfGaps(s *inspect.Snapshot, needed ...*inspect.Collection) {
	p := r.printer(r.ErrOut)
	for _, c := range needed {
		if err := s.Unread(c); err != nil {
			p.Line("warning: the answer is partial: %v", err)
		}
		for _, err := range s.Malformed(c) {
			p.Line("warning: the answer may be wrong: %v", err)
		}
	}
}

// liveFailure is the error of a command that was told to ask Garage and could not.
func (r *reading) liveFailure(clusters []*inspect.Cluster) error {
	var failures []error
	for _, c := range clusters {
		if err := c.LiveError(); r.live && err != nil {
			failures = append(failures, fmt.Errorf("cannot ask the Garage of %s, so only Kubernetes' view is shown: %w", c.Name, err))
		}
	}
	return errors.Join(failures...)
}

// memberCollections is the least that joins a cluster to its Pods.
func memberCollections() []*inspect.Collection {
	return []*inspect.Collection{inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Pods.Collection}
}
