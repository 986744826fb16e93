package backup

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/logs"
	"github.com/kubectl-garage/kubectl-garage/internal/podio"
	"github.com/kubectl-garage/kubectl-garage/internal/redact"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

const (
	logDeadline = 30 * time.Second
	maxLogSize  = 16 << 20
)

// ReportOptions are what a report has beyond a backup.
type ReportOptions struct {
	// Tail is how many lines of each log to keep.
	Tail int
}

// logSource is one run of one container.
type logSource struct {
	podio.Container
	previous bool
	// keep narrows the operator's log, which is about every cluster. It is nil for Garage's.
	keep func(line string) bool
}

// writeRedacted writes a report, or a backup without secrets. Nothing goes out before every secret is learnt.
func (t *taking) writeRedacted(ctx context.Context) error {
	held, redactor := &heldSink{objects: map[kube.Resource][][]byte{}}, redact.New()
	t.sink = held
	var saved *inspect.Saved
	var texts map[string]string
	err := t.read(ctx, together(func(context.Context) error { return held.teach(redactor) }, func(ctx context.Context) (err error) {
		if saved, err = held.saved(); err != nil {
			return err
		}
		saved.Taken = t.server.Now()
		s, err := inspect.Read(ctx, saved, inspect.ListAll("", append(inspect.Workloads(), inspect.Secrets.Collection)...)...)
		if err != nil {
			return err
		}
		for i, c := range t.clusters {
			t.contents.Clusters[i].RPCFingerprint, _ = fingerprint(s.Cluster(api.RefTo(c))) // verify says when it is unknown
		}
		if t.Report != nil && t.sawEverySecret() {
			texts, err = t.readLogs(ctx, t.logSources(s))
		}
		return err
	}))
	if err != nil {
		return err
	}
	if t.Report != nil && !t.sawEverySecret() {
		t.gap(errors.New("logs and Events, because a secret that could not be read cannot be recognised in them"))
		delete(held.objects, Events)
		delete(t.kinds, Events)
	}
	delete(t.kinds, inspect.Secrets.Resource)
	t.account()
	contents, err := json.Marshal(t.contents, jsontext.AllowInvalidUTF8(true))
	if err := cmp.Or(err, redactor.LearnJSON(contents)); err != nil {
		return err
	}
	if t.Report != nil {
		saved.Live = t.contents.live()
		if err := t.addDiagnosis(ctx, saved, texts, redactor); err != nil {
			return err
		}
	}
	return cmp.Or(held.redactInto(t.out, redactor), t.addRedacted(contentsFile, contents, redactor))
}

func (t *taking) addRedacted(name string, raw []byte, redactor *redact.Redactor) error {
	clean, err := redactor.JSON(raw)
	if err != nil {
		return err
	}
	return t.out.AddJSON(name, clean)
}

// addDiagnosis writes the logs and doctor's findings.
func (t *taking) addDiagnosis(ctx context.Context, saved *inspect.Saved, texts map[string]string, redactor *redact.Redactor) error {
	for _, text := range texts {
		redactor.LearnText(text)
	}
	for name, text := range texts {
		if err := t.out.Add(name, []byte(redactor.Text(text))); err != nil {
			return err
		}
	}
	t.summary.Logs = len(texts)
	s, err := inspect.TakeSurvey(ctx, saved, "")
	if err != nil {
		return err
	}
	findings, err := json.Marshal(view.NewDoctor(s, s.Clusters()), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return t.addRedacted(findingsFile, findings, redactor)
}

func (t *taking) logSources(s *inspect.Snapshot) (sources []logSource) {
	for _, c := range s.Clusters() {
		for _, pod := range c.Pods {
			sources = append(sources, logsOf(pod, api.GarageContainer)...)
		}
	}
	for _, pod := range s.Operator().Pods {
		for _, source := range logsOf(pod, api.OperatorContainer) {
			source.keep = logs.OperatorFilter(func(kind, namespace, name string) bool {
				return t.kept[objectID{kind, api.Ref{Namespace: namespace, Name: name}}]
			})
			sources = append(sources, source)
		}
	}
	return sources
}

func logsOf(pod *corev1.Pod, container string) []logSource {
	sources := []logSource{{Namespace: pod.Namespace, Pod: pod.Name, Name: container}}
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == container && c.RestartCount > 0 }) {
		sources = append(sources, logSource{Container: sources[0].Container, previous: true})
	}
	return sources
}

// readLogs returns the logs by their names in the archive. One that cannot be read is a gap.
func (t *taking) readLogs(ctx context.Context, sources []logSource) (map[string]string, error) {
	client, err := podio.New(t.server.Config)
	if err != nil || t.Report.Tail == 0 {
		return nil, err
	}
	texts := map[string]string{}
	var wave errgroup.Group
	wave.SetLimit(32)
	for _, source := range sources {
		wave.Go(func() error {
			name := source.Pod + ".log"
			if source.previous {
				name = source.Pod + ".previous.log"
			}
			text, err := source.read(ctx, client, t.Report.Tail)
			switch err = t.server.Explain(err, "get", kube.Pods.At(source.Namespace, source.Pod).Sub("log")); {
			case kube.CauseOf(err) == kube.Forbidden: // which is the same for every Pod
				t.gap(err)
			case err != nil:
				t.gap(fmt.Errorf("%s: %w", name, err))
			default:
				t.mu.Lock()
				defer t.mu.Unlock()
				texts[path.Join(logsFolder, source.Namespace, name)] = text
			}
			return nil
		})
	}
	return texts, wave.Wait()
}

// read returns whole lines with no colours, since half a secret or a coloured one would not be recognised.
func (source logSource) read(ctx context.Context, client *podio.Client, tail int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, logDeadline)
	defer cancel()
	asked := tail
	if source.keep != nil {
		asked *= 10
	}
	stream, err := client.Log(ctx, source.Container, podio.LogOptions{Previous: source.previous, Tail: &asked})
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	text, err := io.ReadAll(io.LimitReader(stream, maxLogSize))
	lines := slices.Collect(strings.Lines(render.StripColours(string(text))))
	if len(text) == maxLogSize {
		lines = lines[:len(lines)-1]
	}
	if source.keep != nil {
		lines = slices.DeleteFunc(lines, func(line string) bool { return !source.keep(line) })
	}
	return strings.Join(lines[max(0, len(lines)-tail):], ""), err
}
