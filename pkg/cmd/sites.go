package cmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-garage/kubectl-garage/internal/exit"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

// siteDeadline bounds all the work for one site, unless --request-timeout is given.
const siteDeadline = 10 * time.Second

// statusOfSites reads each context's cluster, all at once.
func statusOfSites(ctx context.Context, r *reading, out output, contexts []string, name string) error {
	// Each of these names one server or one identity, and a credential must not go to the other sites.
	for _, flag := range []string{"from", "watch", "context", "cluster", "user", "server", "token", "username", "password",
		"client-certificate", "client-key", "certificate-authority", "tls-server-name"} {
		if r.cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s does not go with --contexts", flag)
		}
	}
	if len(contexts) == 0 || slices.Contains(contexts, "") || len(slices.Compact(slices.Sorted(slices.Values(contexts)))) < len(contexts) {
		return errors.New("--contexts takes the names of different contexts, separated by commas")
	}
	deadline, err := clientcmd.ParseTimeout(*r.config.Timeout)
	if err != nil {
		return err
	} else if deadline == 0 {
		deadline = siteDeadline
	}
	limited, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	sites := make([]view.Site, len(contexts))
	var wave sync.WaitGroup
	for i, context := range contexts {
		// A credential plugin cannot be cancelled, so a site that is late is left behind.
		answer := make(chan view.Site, 1)
		go func() { answer <- r.in(context).site(limited, context, name) }()
		wave.Go(func() {
			select {
			case sites[i] = <-answer:
			case <-limited.Done():
			}
			if sites[i].Cluster == nil && limited.Err() != nil {
				sites[i] = view.Site{Context: context, Error: fmt.Sprintf("no answer in %s (--request-timeout waits longer)", deadline)}
			}
		})
	}
	if wave.Wait(); ctx.Err() != nil {
		return ctx.Err()
	}
	result := view.NewSites(sites)
	switch err := out.print(result); {
	case err == nil && result.HasErrors():
		return exit.Problem
	case err == nil && slices.ContainsFunc(sites, func(site view.Site) bool { return site.Cluster == nil }):
		return exit.CannotRun
	default:
		return err
	}
}

// in returns the same command, aimed at another context.
func (r *reading) in(context string) *reading {
	flags, site, a := genericclioptions.NewConfigFlags(true), *r, *r.app
	flags.Context, flags.KubeConfig, flags.Namespace, flags.Timeout = &context, r.config.KubeConfig, r.config.Namespace, r.config.Timeout
	flags.Impersonate, flags.ImpersonateUID, flags.ImpersonateGroup = r.config.Impersonate, r.config.ImpersonateUID, r.config.ImpersonateGroup
	flags.ImpersonateUserExtra, flags.Insecure, flags.DisableCompression = r.config.ImpersonateUserExtra, r.config.Insecure, r.config.DisableCompression
	a.use(flags)
	site.app = &a
	return &site
}

func (r *reading) site(ctx context.Context, context, name string) view.Site {
	s, err := r.snapshot(ctx, statusCollections()...)
	if err != nil {
		return view.Site{Context: context, Error: err.Error()}
	}
	c, err := s.Select(r.scope(), name)
	if err != nil {
		return view.Site{Context: context, Error: err.Error()}
	}
	r.askGarage(ctx, []*inspect.Cluster{c})
	return view.NewSite(context, c)
}

// completeContexts completes the last name of a list.
func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.config.ToRawKubeConfigLoader().RawConfig()
	before := prefix[:strings.LastIndex(prefix, ",")+1]
	var words []string
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		words = append(words, before+name)
	}
	return matching(words, prefix)
}
