// Package logs merges the logs of several containers by time, and follows them across restarts.
package logs

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/podio"
)

// Source is one container's log.
type Source struct {
	Name      string // shown before each line
	Container podio.Container
	// Run changes when the container restarts or its Pod is replaced.
	Run string
	// Filter, which may be nil, is called once, when the source is first read.
	Filter func() (keep func(text string) bool)
}

// Line is one line of a log, without its colours. Other control characters are still in it.
type Line struct {
	Source string    `json:"source"`
	Time   time.Time `json:"time,omitzero"`
	Text   string    `json:"text"`
}

// Opener opens a log; it is podio.Client.Log.
type Opener func(context.Context, podio.Container, podio.LogOptions) (io.ReadCloser, error)

// Merger sends the lines of many sources to one place. Emit and Warn are never called at the same time.
type Merger struct {
	Open    Opener
	Options podio.LogOptions
	Emit    func(Line)
	Warn    func(error)
	Retry   time.Duration // between the end of a followed log and the next try

	mu      sync.Mutex
	readers map[podio.Container]*reader
	group   sync.WaitGroup
}

func (m *Merger) reader(source Source) *reader {
	if m.readers == nil {
		m.readers = map[podio.Container]*reader{}
	}
	if m.readers[source.Container] == nil {
		r := &reader{Source: source, open: m.Open}
		if source.Filter != nil {
			r.keep = source.Filter()
		}
		m.readers[source.Container] = r
	}
	return m.readers[source.Container]
}

// Backlog emits what the sources hold now, oldest first, and returns how many could not be read in full.
// It holds only a few lines of each in memory.
func (m *Merger) Backlog(ctx context.Context, sources []Source) (failed int) {
	type stream struct {
		lines chan Line
		head  Line
		err   error
	}
	var streams []*stream
	for _, source := range sources {
		s, r := &stream{lines: make(chan Line, 256)}, m.reader(source)
		streams = append(streams, s)
		go func() {
			defer close(s.lines)
			for line, err := range r.backlog(ctx, m.Options) {
				if err != nil {
					s.err = fmt.Errorf("cannot read the log of %s: %w", source.Name, err)
					return
				}
				s.lines <- line
			}
		}()
	}
	exhausted := func(s *stream) bool {
		var more bool
		if s.head, more = <-s.lines; !more && s.err != nil && ctx.Err() == nil {
			failed++
			m.Warn(s.err)
		}
		return !more
	}
	for streams = slices.DeleteFunc(streams, exhausted); len(streams) > 0; {
		oldest := slices.MinFunc(streams, func(a, b *stream) int { return a.head.Time.Compare(b.head.Time) })
		m.Emit(oldest.head)
		if exhausted(oldest) {
			streams = slices.DeleteFunc(streams, func(s *stream) bool { return s == oldest })
		}
	}
	return failed
}

// Follow emits new lines of these sources as they come, until ctx ends. Call it again whenever the
// set changes: a source that is left out is read to its end, and a new one from its beginning.
func (m *Merger) Follow(ctx context.Context, sources []Source) {
	m.mu.Lock()
	defer m.mu.Unlock()
	runs := map[podio.Container]string{}
	for _, source := range sources {
		runs[source.Container] = source.Run
		if r := m.reader(source); !r.followed {
			r.followed, r.wanted, r.Run = true, true, source.Run
			m.group.Go(func() { m.follow(ctx, r) })
		}
	}
	for container, r := range m.readers {
		run, wanted := runs[container]
		// The log of a container that has ended stays open when its machine has died.
		if run != r.Run && r.hangUp != nil {
			time.AfterFunc(m.Retry, r.hangUp)
		}
		r.Run, r.wanted = run, wanted
	}
}

// Wait returns once everything that Follow started has stopped.
func (m *Merger) Wait() { m.group.Wait() }

// follow goes by the Pod's name, so it carries on in a restarted container and in a replaced Pod.
func (m *Merger) follow(ctx context.Context, r *reader) {
	options := podio.LogOptions{Follow: true, Since: m.Options.Since}
	warned := ""
	for {
		connection, hangUp := context.WithCancel(ctx)
		m.mu.Lock()
		r.followed, r.hangUp = r.wanted, hangUp
		again := r.followed
		m.mu.Unlock()
		if !again {
			hangUp()
			return
		}
		for line, err := range r.lines(connection, options) {
			m.mu.Lock()
			if err == nil {
				m.Emit(line)
				warned = ""
			} else if connection.Err() == nil && err.Error() != warned {
				warned = err.Error()
				m.Warn(fmt.Errorf("waiting for the log of %s: %w", r.Name, err))
			}
			m.mu.Unlock()
		}
		hangUp()
		select {
		case <-ctx.Done():
			return
		case <-time.After(m.Retry):
		}
	}
}
