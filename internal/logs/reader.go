package logs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/podio"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// reader reads one source, and remembers how far, so that opening it again repeats no line.
type reader struct {
	Source
	open   Opener
	keep   func(text string) bool
	last   time.Time
	atLast int // lines read that bear the time last

	// These, and Run, are guarded by the Merger's lock.
	followed, wanted bool
	hangUp           func()
}

// lines yields what the log holds beyond what was read before. An error is the last item.
func (r *reader) lines(ctx context.Context, options podio.LogOptions) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		options.Timestamps = true
		if r.atLast > 0 {
			options.Tail, options.SinceTime = nil, r.last
		}
		stream, err := r.open(ctx, r.Container, options)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer stream.Close()
		resume, repeats := r.last, r.atLast
		line := Line{Source: r.Name}
		for in := bufio.NewReaderSize(stream, 64<<10); ; {
			text, err := in.ReadString('\n')
			// Half a line before a broken connection comes again, whole, with the next one.
			if err != nil && (text == "" || !errors.Is(err, io.EOF)) {
				if !errors.Is(err, io.EOF) {
					yield(Line{}, err)
				}
				return
			}
			line.read(text)
			if repeats > 0 && !line.Time.After(resume) {
				if line.Time.Equal(resume) {
					repeats--
				}
				continue
			}
			repeats = 0
			if !line.Time.Equal(r.last) {
				r.last, r.atLast = line.Time, 0
			}
			r.atLast++
			if (r.keep == nil || r.keep(line.Text)) && !yield(line, nil) {
				return
			}
		}
	}
}

// backlog yields what has been written so far, with the tail counted after the source's filter.
func (r *reader) backlog(ctx context.Context, options podio.LogOptions) iter.Seq2[Line, error] {
	if options.Tail == nil {
		return r.lines(ctx, options)
	}
	tail := *options.Tail
	// Even for a tail of none, the last line marks where to follow from.
	options.Tail = new(max(tail, 1))
	if r.keep != nil {
		options.Tail = nil
	}
	return func(yield func(Line, error) bool) {
		var kept []Line
		for line, err := range r.lines(ctx, options) {
			if err != nil {
				yield(line, err)
				return
			}
			kept = append(kept, line)
			kept = kept[max(0, len(kept)-tail):]
		}
		for _, line := range kept {
			if !yield(line, nil) {
				return
			}
		}
	}
}

// read takes the next line of the same log. One that bears no time keeps that of the line before.
func (l *Line) read(raw string) {
	raw = strings.TrimRight(raw, "\r\n")
	first, rest, _ := strings.Cut(raw, " ")
	// Where a kubelet adds no time, Garage's own, which is in colour, orders the line and stays in it.
	if at, err := time.Parse(time.RFC3339Nano, render.StripColours(first)); err == nil {
		if l.Time = at; raw[0] != '\x1b' {
			raw = rest
		}
	}
	l.Text = render.StripColours(raw)
}
