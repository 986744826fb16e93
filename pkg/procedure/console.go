package procedure

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// Console is where a run shows its plan and its progress, and asks. It writes to standard error.
type Console struct {
	Printer *render.Printer
	In      io.Reader
	// Interactive is set when there is someone to ask.
	Interactive bool
	// Context is the kubeconfig context that is about to be changed.
	Context string

	summary string
	drawn   bool
}

func (c *Console) showPlan(plan *Plan, namespace string) {
	c.clear()
	printPlan(c.Printer, plan, c.Context, namespace)
	c.Printer.Blank()
}

func printPlan(p *render.Printer, plan *Plan, context, namespace string) {
	if namespace == "" {
		p.Line("In context %s:", render.Bold(context))
	} else {
		p.Line("In context %s, namespace %s:", render.Bold(context), render.Bold(namespace))
	}
	for i, step := range plan.Steps {
		if step.OneWay {
			step.Text += " (cannot be undone)"
		}
		p.Item(render.Bold(fmt.Sprintf("%3d.", i+1)), step.Text)
	}
	for _, note := range plan.Notes {
		p.Item(render.Warn("   !"), note)
	}
	for _, unchecked := range plan.Unchecked {
		p.Item(render.Warn("   !"), "Not checked: "+unchecked)
	}
	if plan.Confirm != nil {
		p.Item(render.Bad("   !"), fmt.Sprintf("This %s. It takes the name %s typed, or --confirm.", plan.Confirm.Why, plan.Confirm.Name))
	}
}

// ask returns whether the user agreed.
func (c *Console) ask(ctx context.Context, confirm *Confirmation) bool {
	question := "Go ahead? [y/N] "
	if confirm != nil {
		question = "Type " + render.Escape(confirm.Name) + " to go ahead: "
	}
	_, _ = io.WriteString(c.Printer.Out, question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.In).ReadString('\n') // the end of input is a no
		answers <- strings.TrimSpace(line)
	}()
	select {
	case answer := <-answers:
		if confirm != nil {
			return answer == confirm.Name
		}
		return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
	case <-ctx.Done():
		c.Printer.Blank()
		return false
	}
}

func (c *Console) wrote(w Write) {
	c.clear()
	c.Printer.Item(render.Good("✓"), w.String())
}

// progress redraws one line on a terminal, and in a pipe adds a line for each change.
func (c *Console) progress(move Move, now time.Time) {
	var times []string
	if !move.Since.IsZero() {
		times = append(times, render.Age(now, move.Since)+" so far")
	}
	if move.Until.After(now) {
		times = append(times, move.Until.Sub(now).Round(time.Second).String()+" left")
	}
	suffix := ""
	if len(times) > 0 {
		suffix = " (" + strings.Join(times, ", ") + ")"
	}
	changed := move.Summary != c.summary
	c.summary = move.Summary
	if c.Printer.Width == 0 {
		if changed {
			c.Printer.Line("… %s%s", move.Summary, suffix)
		}
		return
	}
	// A line that wraps could not be drawn over.
	text := []rune(render.Escape(move.Summary))
	text = text[:max(0, min(len(text), c.Printer.Width-len(suffix)-3))]
	_, _ = fmt.Fprintf(c.Printer.Out, "\r\x1b[K… %s%s", string(text), suffix)
	c.drawn = true
}

func (c *Console) clear() {
	if c.drawn {
		_, _ = io.WriteString(c.Printer.Out, "\r\x1b[K")
		c.drawn = false
	}
}
