package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// Options say what goes into an archive, and where.
type Options struct {
	// Namespace is empty for all. With no Name it must hold one store, unless Every is set.
	Namespace, Name string
	Every           bool

	Path       string
	Recipients []age.Recipient
	// AskRecipient, if set, is called once it is clear that there is something to write.
	AskRecipient func() (age.Recipient, error)
	// Redacted leaves every secret out.
	Redacted bool
	// Report makes a redacted archive of whatever can be read, with findings, Events and logs.
	Report *ReportOptions
	// Live adds Garage's own view of each store.
	Live bool
	// Plugin is this program's version.
	Plugin string
}

// Summary is the result of backup and report.
type Summary struct {
	render.Header
	File      string   `json:"file"`
	Bytes     int64    `json:"bytes"`
	Encrypted bool     `json:"encrypted"`
	Redacted  bool     `json:"redacted"`
	Clusters  []string `json:"clusters"`
	// Objects counts each kind.
	Objects map[string]int `json:"objects"`
	Logs    int            `json:"logs,omitzero"`
	// Gaps are what could not be read, and Warnings what a restore would run into.
	Gaps     []string `json:"gaps"`
	Warnings []string `json:"warnings"`

	report bool
}

// taking is one archive on its way to disk.
type taking struct {
	Options
	*collector
	out *archiveSink
	// first is the reading that the clusters were chosen from.
	first    *inspect.Snapshot
	clusters []*inspect.Cluster
	contents Contents
	summary  Summary
}

// Take writes a backup or a report, whole or not at all.
func Take(ctx context.Context, server inspect.Server, options Options) (*Summary, error) {
	kind, title := archive.Backup, "Backup"
	if options.Report != nil {
		kind, title, options.Redacted = archive.Report, "Report", true
	}
	t := &taking{Options: options, contents: Contents{Plugin: options.Plugin, Redacted: options.Redacted},
		collector: &collector{server: server, everything: options.Namespace == "" && options.Name == "", report: kind == archive.Report, secrets: need(!options.Redacted)},
		summary: Summary{Header: render.Kind(title), File: options.Path, Redacted: options.Redacted,
			Objects: map[string]int{}, Warnings: []string{}, report: kind == archive.Report}}
	if options.Path == "" || options.Path == "-" {
		return nil, errors.New("an archive needs the name of a file, so that it can be written whole or not at all")
	}
	if err := archive.CheckFree(options.Path); err != nil {
		return nil, err
	}
	if err := t.choose(ctx); err != nil {
		return nil, err
	}
	if options.AskRecipient != nil {
		recipient, err := options.AskRecipient()
		if err != nil {
			return nil, err
		}
		options.Recipients = append(options.Recipients, recipient)
	}
	t.summary.Encrypted = len(options.Recipients) > 0
	writer, err := archive.Create(options.Path, kind, server.Now(), options.Recipients)
	if err != nil {
		return nil, err
	}
	defer writer.Discard()
	t.out = &archiveSink{Writer: writer}
	write := t.writePlain
	if options.Redacted {
		write = t.writeRedacted
	}
	if err := cmp.Or(write(ctx), ctx.Err()); err != nil {
		return nil, fmt.Errorf("no %s was written: %w", kind, err)
	}
	t.summary.Bytes, err = writer.Commit()
	return &t.summary, err
}

// choose picks the clusters. Discovery starts with it, as do the reads that lead to Garage.
func (t *taking) choose(ctx context.Context) (err error) {
	t.garageKinds = sync.OnceValues(func() ([]kube.Resource, error) { return discover(ctx, t.server) })
	go t.garageKinds() //nolint:errcheck // the result is taken later
	queries := []inspect.Query{inspect.Clusters.List(t.Namespace)}
	if t.Live && t.Namespace != "" {
		queries = append(queries, memberQueries(t.Namespace)...)
	}
	if t.first, err = inspect.Read(ctx, t.server, queries...); err != nil {
		return err
	}
	if t.clusters, err = Pick(t.first, t.Namespace, t.Name); err != nil {
		return err
	}
	if !t.Every && len(withStores(t.first, t.clusters[0])) < len(t.clusters) {
		_, err = t.first.Select(t.Namespace, "")
	}
	return err
}

func memberQueries(namespace string) []inspect.Query {
	return inspect.ListAll(namespace, inspect.Nodes.Collection, inspect.Pods.Collection)
}

func (t *taking) writePlain(ctx context.Context) error {
	t.sink = t.out
	if err := t.read(ctx, func(context.Context) error { return t.checkSecrets() }); err != nil {
		return err
	}
	t.account()
	return t.out.AddJSON(contentsFile, t.contents)
}

// read collects the objects and then takes a further step, while Garage is asked for what only it knows.
func (t *taking) read(ctx context.Context, then step) error {
	t.contents.Clusters = make([]ClusterEntry, len(t.clusters))
	for i, c := range t.clusters {
		t.contents.Clusters[i] = ClusterEntry{Namespace: c.Namespace, Name: c.Name}
		for _, busy := range []struct {
			open bool
			what string
		}{{c.Status.StorageDrain != nil, "drain"}, {c.Status.StorageRollout != nil, "rollout"}, {c.Status.FactorMigration.Running(), "change of replication factor"}} {
			if busy.open && t.Report == nil {
				t.warn("%s is in the middle of a %s, which a restore cannot resume; back up again when it has ended", Label(inspect.Clusters.Resource, api.RefTo(c)), busy.what)
			}
		}
	}
	return together(t.askGarage, inTurn(func(ctx context.Context) error { return t.collect(ctx, t.clusters) }, then))(ctx)
}

// askGarage asks every store, but of a fleet only those with members whose ID no GarageNode records:
// edge gateways, and storage that an old operator runs as one StatefulSet.
func (t *taking) askGarage(ctx context.Context) error {
	if !t.Live {
		t.gap(errors.New("Garage's own view, because of --live=false")) //nolint:staticcheck // a name
		return nil
	}
	stores := inspect.Stores(slices.DeleteFunc(slices.Clone(t.clusters), func(c *inspect.Cluster) bool {
		unrecorded := c.Shape() == api.ShapeEdge || c.Spec.Storage != nil && c.Status.Conditions.Get(api.StorageRolloutReady).Type == ""
		return !unrecorded && len(t.clusters) > FewNamespaces
	}))
	var queries []inspect.Query
	for _, c := range stores {
		queries = append(queries, memberQueries(c.Namespace)...)
	}
	if err := t.server.Extend(ctx, t.first, queries...); err != nil {
		return err
	}
	for i, c := range stores {
		stores[i] = t.first.Cluster(api.RefTo(c)) // now with its members
	}
	t.server.AskGarage(ctx, stores, inspect.LiveOptions{})
	for i, c := range t.clusters {
		if live := t.first.Live[api.RefTo(c)]; live != nil && live.Err == nil {
			t.contents.Clusters[i].Live = live
		} else if live != nil {
			t.gap(fmt.Errorf("Garage's own view of %s: %w", api.RefTo(c), live.Err)) //nolint:staticcheck // a name
		}
	}
	return nil
}

// checkSecrets fails without an RPC secret, and warns of other Secrets that a spec names in vain.
func (t *taking) checkSecrets() error {
	var errs []error
	for _, c := range t.clusters {
		held := func(ref api.SecretKey) bool {
			return t.kept[objectID{inspect.Secrets.Kind, api.Ref{Namespace: c.Namespace, Name: ref.Name}}]
		}
		if sources := RPCSources(c); c.Annotations[api.AnnotationRPCFingerprint] != "" && !slices.ContainsFunc(sources, held) {
			errs = append(errs, fmt.Errorf("the RPC secret of %s is gone: %s does not exist; --without-secrets saves the rest", api.RefTo(c), inspect.Secrets.Object(sources[0].Name)))
		}
	}
	for id, needed := range t.wanted {
		if needed && !t.kept[id] {
			t.warn("%s/%s in %s is named in a spec but does not exist", strings.ToLower(id.kind), id.Name, id.Namespace)
		}
	}
	return errors.Join(errs...)
}

func (t *taking) warn(format string, args ...any) {
	t.summary.Warnings = append(t.summary.Warnings, fmt.Sprintf(format, args...))
}

// account fills in what was read and what was not.
func (t *taking) account() {
	for r, count := range t.kinds {
		t.contents.Kinds = append(t.contents.Kinds, KindEntry{APIVersion: r.APIVersion(), Kind: r.Kind, Plural: r.Plural, ClusterScoped: r.ClusterScoped, Count: count})
		t.summary.Objects[r.Kind] = count
	}
	slices.SortFunc(t.contents.Kinds, func(a, b KindEntry) int { return cmp.Compare(a.Kind, b.Kind) })
	for _, c := range t.clusters {
		t.summary.Clusters = append(t.summary.Clusters, api.RefTo(c).String())
	}
	slices.Sort(t.gaps)
	slices.Sort(t.summary.Warnings)
	t.contents.Gaps = append([]string{}, slices.Compact(t.gaps)...)
	t.summary.Gaps = t.contents.Gaps
}

// Text writes the summary for a person.
func (s *Summary) Text(p *render.Printer) {
	protection := "not encrypted"
	switch {
	case s.Encrypted:
		protection = "encrypted"
	case s.Redacted:
		protection = "secrets left out"
	}
	p.Item(render.Good("Wrote"), fmt.Sprintf("%s (%s, %s): %s", s.File, render.Bytes(s.Bytes), protection, render.Names(s.Clusters)))
	var counts []string
	for _, kind := range []struct{ kind, noun string }{{api.KindNode, api.KindNode}, {api.KindBucket, "bucket"}, {api.KindKey, "key"},
		{inspect.Secrets.Kind, "Secret"}, {inspect.Claims.Kind, "claim"}, {inspect.Volumes.Kind, "volume"}, {Events.Kind, "Event"}} {
		if count, read := s.Objects[kind.kind]; read {
			counts = append(counts, render.Count(count, kind.noun))
		}
	}
	if s.report {
		counts = append(counts, render.Count(s.Logs, "log"))
	}
	p.Facts(counts...)
	for _, gap := range s.Gaps {
		p.Item(render.Warn("!"), "Not collected: "+gap)
	}
	for _, warning := range s.Warnings {
		p.Item(render.Warn("!"), warning)
	}
	switch {
	case s.report:
		p.Advice("", "Secret values are replaced. Names, addresses, IDs and the object keys in logs are not.")
		return
	case s.Redacted:
		p.Item(render.Warn("!"), "A restore will need the RPC secret and the other Secrets from somewhere else.")
	case !s.Encrypted:
		p.Item(render.Warn("!"), "It holds the RPC secret in the clear, and every derived S3 key follows from that.")
	}
	p.Item(render.Warn("!"), "Objects and Garage's metadata are on the volumes, not in this file. Back those up too.")
}
