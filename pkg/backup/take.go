package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/internal/redact"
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
	out      *archiveSink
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
		collector: &collector{server: server, everything: options.Namespace == "" && options.Name == "", lenient: kind == archive.Report, secrets: need(!options.Redacted)},
		summary: Summary{Header: render.Kind(title), File: options.Path, Redacted: options.Redacted,
			Objects: map[string]int{}, Warnings: []string{}, report: kind == archive.Report}}
	if options.Path == "" || options.Path == "-" {
		return nil, errors.New("an archive needs the name of a file, so that it can be written whole or not at all")
	}
	if err := archive.CheckFree(options.Path); err != nil {
		return nil, err
	}
	garageKinds, err := t.choose(ctx)
	if err != nil {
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
	if err := cmp.Or(write(ctx, garageKinds), ctx.Err()); err != nil {
		return nil, fmt.Errorf("no %s was written: %w", kind, err)
	}
	t.summary.Bytes, err = writer.Commit()
	return &t.summary, err
}

// choose picks the clusters and finds the kinds of the operator's group.
func (t *taking) choose(ctx context.Context) (kinds []kube.Resource, err error) {
	discovered := make(chan error, 1)
	go func() {
		var err error
		kinds, err = discover(ctx, t.server)
		discovered <- err
	}()
	s, err := inspect.Read(ctx, t.server, inspect.Clusters.List(t.Namespace))
	if err := cmp.Or(err, <-discovered); err != nil {
		return nil, err
	}
	if t.clusters, err = pick(s, t.Namespace, t.Name); err != nil {
		return nil, err
	}
	if !t.Every && len(withStores(s, t.clusters[0])) < len(t.clusters) {
		_, err = s.Select(t.Namespace, "")
	}
	return kinds, err
}

func (t *taking) writePlain(ctx context.Context, garageKinds []kube.Resource) error {
	t.sink = t.out
	if err := t.read(ctx, garageKinds); err != nil {
		return err
	}
	if err := t.checkSecrets(); err != nil {
		return err
	}
	t.account()
	return t.out.AddJSON(contentsFile, t.contents)
}

func (t *taking) writeRedacted(ctx context.Context, garageKinds []kube.Resource) error {
	held, redactor := &heldSink{objects: map[kube.Resource][][]byte{}}, redact.New()
	t.sink = held
	if err := t.read(ctx, garageKinds); err != nil {
		return err
	}
	if t.Report != nil {
		if err := t.collectEvents(ctx); err != nil {
			return err
		}
	}
	saved, err := held.saved()
	if err != nil {
		return err
	}
	saved.Taken, saved.Live = t.server.Now(), map[api.Ref]*inspect.Live{}
	for _, entry := range t.contents.Clusters {
		if entry.Live != nil {
			saved.Live[api.Ref{Namespace: entry.Namespace, Name: entry.Name}] = entry.Live
		}
	}
	s, err := inspect.Read(ctx, saved, inspect.ListAll("", savedCollections()...)...)
	if err != nil {
		return err
	}
	for i, c := range t.clusters {
		t.contents.Clusters[i].RPCFingerprint, _ = fingerprint(s.Cluster(api.RefTo(c))) // verify says when it is unknown
	}
	contents, err := treeOf(t.contents)
	if err := cmp.Or(err, held.teach(redactor)); err != nil {
		return err
	}
	redactor.Learn(contents)
	if t.Report != nil {
		if err := t.addDiagnosis(ctx, saved, redactor); err != nil {
			return err
		}
	}
	delete(t.kinds, inspect.Secrets.Resource)
	t.account()
	return cmp.Or(held.redactInto(t.out, redactor), t.addRedacted(contentsFile, t.contents, redactor))
}

func (t *taking) addRedacted(name string, value any, redactor *redact.Redactor) error {
	clean, err := redacted(redactor, value)
	if err != nil {
		return err
	}
	return t.out.AddJSON(name, clean)
}

// read collects the objects and, meanwhile, asks Garage for what only it knows.
func (t *taking) read(ctx context.Context, garageKinds []kube.Resource) error {
	t.contents.Clusters = make([]ClusterEntry, len(t.clusters))
	for i, c := range t.clusters {
		t.contents.Clusters[i] = ClusterEntry{Namespace: c.Namespace, Name: c.Name}
		for _, busy := range []struct {
			open bool
			what string
		}{{c.Status.StorageDrain != nil, "drain"}, {c.Status.StorageRollout != nil, "rollout"}, {c.Status.FactorMigration.Running(), "change of replication factor"}} {
			if busy.open && t.Report == nil {
				t.warn("%s is in the middle of a %s, which a restore cannot resume; back up again when it has ended", label(inspect.Clusters.Resource, api.RefTo(c)), busy.what)
			}
		}
	}
	return together(ctx, func(ctx context.Context) error { return t.collect(ctx, t.clusters, garageKinds) }, t.askGarage)
}

// askGarage asks every store, but of a fleet only those with members whose ID no GarageNode records:
// edge gateways, and storage that an old operator runs as one StatefulSet.
func (t *taking) askGarage(ctx context.Context) error {
	var queries []inspect.Query
	var asked []*inspect.Cluster
	for _, c := range t.clusters {
		unrecorded := c.Shape() == api.ShapeEdge || c.Spec.Storage != nil && c.Status.Conditions.Get(api.StorageRolloutReady).Type == ""
		if unrecorded || len(t.clusters) <= fewNamespaces {
			asked = append(asked, c)
			queries = append(queries, inspect.ListAll(c.Namespace, inspect.Clusters.Collection, inspect.Nodes.Collection, inspect.Pods.Collection)...)
		}
	}
	s, err := inspect.Read(ctx, t.server, queries...)
	if err != nil {
		return err
	}
	for i, c := range asked {
		asked[i] = s.Cluster(api.RefTo(c))
	}
	t.server.AskGarage(ctx, slices.DeleteFunc(asked, func(c *inspect.Cluster) bool { return c == nil }), inspect.LiveOptions{})
	for i, c := range t.clusters {
		if live := s.Live[api.RefTo(c)]; live != nil && live.Err == nil {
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
		if sources := rpcSources(c); c.Annotations[api.AnnotationRPCFingerprint] != "" && !slices.ContainsFunc(sources, held) {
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
		p.Line("Secret values are replaced. Names, addresses, IDs and the object keys in logs are not.")
		return
	case s.Redacted:
		p.Item(render.Warn("!"), "A restore will need the RPC secret and the other Secrets from somewhere else.")
	case !s.Encrypted:
		p.Item(render.Warn("!"), "It holds the RPC secret in the clear, and every derived S3 key follows from that.")
	}
	p.Item(render.Warn("!"), "Objects and Garage's metadata are on the volumes, not in this file. Back those up too.")
}
