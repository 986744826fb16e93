package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// Table is a borderless table, aligned like kubectl's.
type Table struct {
	printer *Printer
	shown   []bool
	rows    [][]string
}

// Table starts a table. A heading that begins with + is shown only with -o wide.
func (p *Printer) Table(headings ...string) *Table {
	t := &Table{printer: p}
	cells := make([]any, len(headings))
	for i, heading := range headings {
		name, wide := strings.CutPrefix(heading, "+")
		t.shown, cells[i] = append(t.shown, p.Wide || !wide), name
	}
	t.Row(cells...)
	return t
}

// Row adds one cell for each heading. An empty cell is shown as a dash.
func (t *Table) Row(cells ...any) {
	row := make([]string, 0, len(cells))
	for i, cell := range cells {
		if !t.shown[i] {
			continue
		}
		text := fmt.Sprint(t.printer.escape(cell))
		if text == "" {
			text = "-"
		}
		row = append(row, text)
	}
	t.rows = append(t.rows, row)
}

// Flush writes the table, closer together on a terminal that it would not fit.
func (t *Table) Flush() {
	text := t.draw("   ")
	if heading, _, _ := strings.Cut(text, "\n"); t.printer.Width > 0 && len(heading)+lastColumn > t.printer.Width {
		text = t.draw("  ")
	}
	_, _ = io.WriteString(t.printer.Out, text)
}

// lastColumn is how far the last cells are assumed to reach beyond their heading.
const lastColumn = 10

func (t *Table) draw(gap string) string {
	var text strings.Builder
	table := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: gap, Overwrite: true}),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithRowAlignment(tw.AlignLeft))
	// Rows of strings written to memory cannot fail.
	_ = table.Bulk(t.rows)
	_ = table.Render()
	var trimmed strings.Builder
	for line := range strings.Lines(text.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}
