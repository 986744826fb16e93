package cmd

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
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
	p := o.app.printer(o.app.Out)
	if !o.structured() {
		p.Out, p.Wide = to, o.value == "wide"
		result.Text(p)
		return nil
	}
	var text bytes.Buffer
	if err := render.JSON(&text, result); err != nil {
		return err
	}
	aimed := p.Aim.JSON(text.Bytes())
	if o.value == "yaml" {
		return render.YAML(to, json.RawMessage(aimed))
	}
	_, err := to.Write(aimed)
	return err
}
