package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/convert"
	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
)

func (a *app) convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert -f FILE|DIR|-",
		Short: "Rewrite v1beta1 and v1alpha1 manifests for today's API",
		Long: `Gives each GarageCluster the v1beta2 form that the operator's webhook would.
Comments, key order, quoting, anchors, placeholders and other documents stay as
they are, and a Kustomize patch stays partial. Fields that are lost or unknown
are named on standard error.

Without --write the result is printed; of a folder, the files that change.
If any file cannot be converted, none is written.`,
		Example: `  kubectl garage convert -f cluster.yaml
  kubectl garage convert -f clusters/ --write
  kustomize build . | kubectl garage convert -f -`,
		Args: cobra.NoArgs,
	}
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "a manifest `FILE`, a folder to search, or - for standard input")
	write := cmd.Flags().BoolP("write", "w", false, "rewrite the files in place")
	out := a.addOutput(cmd)
	_ = cmd.MarkFlagRequired("filename")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *write && slices.Contains(*paths, input.Stdin) {
			return errors.New("--write needs files; it cannot rewrite standard input")
		}
		files, err := convert.Files(*paths, a.In)
		if err != nil {
			return err
		}
		for i := 0; *write && i < len(files); i++ {
			if err := files[i].Write(); err != nil {
				return fmt.Errorf("%w; running this again converts the files that are left", err)
			}
		}
		result := conversion{render.Kind("Conversion"), *write, append([]*convert.File{}, files...)}
		if out.structured() {
			return out.print(result)
		}
		result.printNotes(a.printer(a.ErrOut))
		if *write {
			return out.print(result)
		}
		return a.printFile(convert.Stream(files))
	}
	return cmd
}

type conversion struct {
	render.Header
	Written bool            `json:"written"`
	Files   []*convert.File `json:"files"`
}

func (c conversion) Text(p *render.Printer) {
	for _, f := range c.Files {
		for _, o := range f.Objects {
			p.Line("%s:%d: %s/%s converted from %s to %s", f.Path, o.Line, strings.ToLower(o.Kind), o.Name, o.From, o.To)
		}
	}
}

func (c conversion) printNotes(p *render.Printer) {
	for _, f := range c.Files {
		for _, n := range f.Notes {
			p.Line("%s:%d: %s %s", f.Path, n.Line, render.Warn(string(n.Type)+":"), strings.TrimPrefix(n.Field+": ", ": ")+n.Message)
		}
	}
	if !slices.ContainsFunc(c.Files, func(f *convert.File) bool { return len(f.Objects) > 0 }) {
		p.Line("Nothing to convert.")
	}
}
