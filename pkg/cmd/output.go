package cmd

import (
	"bufio"
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

// output is -o.
type output struct {
	*choice
	app *app
}

// addOutput adds -o text|json|yaml, and wide for a command that has more columns.
func (a *app) addOutput(cmd *cobra.Command, more ...string) output {
	return output{addChoice(cmd, cmd.Flags(), "output", "o", "output format", append([]string{"text", "json", "yaml"}, more...)...), a}
}

func (o output) structured() bool { return o.value == "json" || o.value == "yaml" }

func (o output) print(result render.Result) error {
	buffered := bufio.NewWriterSize(o.app.Out, 64<<10)
	return cmp.Or(o.write(buffered, result), buffered.Flush())
}

// write formats a result as standard output wants it.
func (o output) write(to io.Writer, result render.Result) error {
	switch o.value {
	case "json":
		return render.JSON(to, result)
	case "yaml":
		return render.YAML(to, result)
	}
	p := o.app.printer(o.app.Out)
	p.Out, p.Wide = to, o.value == "wide"
	result.Text(p)
	return nil
}
