package backup

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/internal/redact"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// A tar file states each member's size first, so a list is written in parts of about this size.
const partSize = 512 << 10

// sink takes the objects of several lists at once.
type sink interface {
	open(kube.Resource) list
}

// list takes objects of one kind, from several namespaces at once. One that is not closed may be dropped.
type list interface {
	add(raw []byte) error
	count() int
	close() error
}

// appendTyped adds apiVersion and kind, which the items of built-in lists lack.
func appendTyped(to []byte, r kube.Resource, raw []byte) []byte {
	if !bytes.HasPrefix(raw, []byte(`{"metadata"`)) {
		return append(to, raw...)
	}
	return append(fmt.Appendf(to, `{"apiVersion":%q,"kind":%q,`, r.APIVersion(), r.Kind), raw[1:]...)
}

// archiveSink writes straight into an archive.
type archiveSink struct {
	*archive.Writer
	parts atomic.Int32
}

func (s *archiveSink) open(r kube.Resource) list { return &archiveList{sink: s, resource: r} }

type archiveList struct {
	sink     *archiveSink
	resource kube.Resource
	mu       sync.Mutex
	part     []byte
	objects  int
}

func (l *archiveList) count() int { return l.objects }

func (l *archiveList) add(raw []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	lead := ",\n"
	if len(l.part) == 0 {
		lead = `{"apiVersion":"v1","kind":"List","items":[` + "\n"
	}
	l.objects++
	if l.part = appendTyped(append(l.part, lead...), l.resource, raw); len(l.part) >= partSize {
		return l.close()
	}
	return nil
}

func (l *archiveList) close() error {
	if len(l.part) == 0 {
		return nil
	}
	name := fmt.Sprintf("%s/%04d.json", folderOf(l.resource), l.sink.parts.Add(1))
	err := l.sink.Add(name, append(l.part, "\n]}\n"...))
	l.part = l.part[:0]
	return err
}

// heldSink keeps objects in memory, since none can be redacted before all secrets are known.
type heldSink struct {
	mu      sync.Mutex
	objects map[kube.Resource][][]byte
	// seen also has the objects of lists that failed part-way, whose secrets still have to be found elsewhere.
	seen [][]byte
}

func (s *heldSink) open(r kube.Resource) list { return &heldList{sink: s, resource: r} }

type heldList struct {
	sink     *heldSink
	resource kube.Resource
	objects  [][]byte
}

func (l *heldList) count() int { return len(l.objects) }

func (l *heldList) add(raw []byte) error {
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	typed := appendTyped(nil, l.resource, raw)
	l.objects, l.sink.seen = append(l.objects, typed), append(l.sink.seen, typed)
	return nil
}

func (l *heldList) close() error {
	l.sink.mu.Lock()
	defer l.sink.mu.Unlock()
	l.sink.objects[l.resource] = append(l.sink.objects[l.resource], l.objects...)
	return nil
}

// saved lets the held objects be read as a file is.
func (s *heldSink) saved() (*inspect.Saved, error) {
	saved := &inspect.Saved{}
	for r, objects := range s.objects {
		saved.Listed(schema.GroupKind{Group: r.Group, Kind: r.Kind})
		for _, raw := range objects {
			if err := saved.Add(raw); err != nil {
				return nil, err
			}
		}
	}
	return saved, nil
}

func (s *heldSink) teach(redactor *redact.Redactor) error {
	for _, raw := range s.seen {
		if err := redactor.LearnJSON(raw); err != nil {
			return err
		}
	}
	return nil
}

// redactInto passes on everything but the Secrets. It is most of a report's work, so it uses every core.
func (s *heldSink) redactInto(to sink, redactor *redact.Redactor) error {
	delete(s.objects, inspect.Secrets.Resource)
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, objects := range s.objects {
		for some := range slices.Chunk(objects, 32) {
			work.Go(func() (err error) {
				for i := 0; i < len(some) && err == nil; i++ {
					some[i], err = redactor.JSON(some[i])
				}
				return err
			})
		}
	}
	if err := work.Wait(); err != nil {
		return err
	}
	for r, objects := range s.objects {
		out := to.open(r)
		for _, clean := range objects {
			if err := out.add(clean); err != nil {
				return err
			}
		}
		if err := out.close(); err != nil {
			return err
		}
	}
	return nil
}
