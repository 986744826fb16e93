package render

import (
	"fmt"
	"io"
	"slices"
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
	if !t.fits(text) {
		text = t.draw("  ")
	}
	_, _ = io.WriteString(t.printer.Out, text)
}

// Fits reports whether Flush would write no line that the terminal has to break.
func (t *Table) Fits() bool { return t.printer.Width == 0 || t.fits(t.draw("  ")) }

func (t *Table) fits(text string) bool {
	return t.printer.Width == 0 || !slices.ContainsFunc(strings.Split(StripColours(text), "\n"), func(line string) bool {
		return len([]rune(line)) > t.printer.Width
	})
}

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
		line = strings.TrimSuffix(line, " \x1b[0m\n") // the library resets the colour once more after a cell's padding
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}
