package cmd

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

const (
	completionDeadline = 2 * time.Second
	shimName           = "kubectl_complete-garage"
	shim               = "#!/bin/sh\nexec kubectl garage __complete \"$@\"\n"
)

func (a *app) completionCommand() *cobra.Command {
	install := &cobra.Command{
		Use:   "install",
		Short: "Install " + shimName + ", so that kubectl completes this plugin's words",
		Long:  "kubectl 1.26 and later complete a plugin's commands and names through a small\nscript on PATH. This writes it, by default beside the plugin.",
		Args:  cobra.NoArgs,
	}
	dir := install.Flags().String("dir", "", "the `FOLDER` to write it to; it must be on PATH")
	out := a.addOutput(install)
	install.RunE = func(*cobra.Command, []string) error {
		if *dir == "" {
			// Not os.Executable: krew puts a link on PATH, and the file itself elsewhere.
			plugin, err := exec.LookPath("kubectl-garage")
			if err != nil {
				return fmt.Errorf("kubectl-garage is not on PATH; name a folder that is with --dir")
			}
			*dir = filepath.Dir(plugin)
		}
		path := filepath.Join(*dir, shimName)
		if present, err := os.ReadFile(path); err == nil && string(present) != shim {
			return fmt.Errorf("%s exists with other content; remove it first", path)
		}
		if err := os.WriteFile(path, []byte(shim), 0o755); err != nil { //nolint:gosec // it has to be executable
			return err
		}
		return out.print(installed{render.Kind("Completion"), path})
	}
	return parent("completion", "Set up tab completion", install)
}

type installed struct {
	render.Header
	Path string `json:"path"`
}

func (i installed) Text(p *render.Printer) {
	p.Line("Installed %s. It works wherever kubectl's own completion does.", i.Path)
}

// names lists a resource's names, and nothing when that fails: completion prints no errors.
func (a *app) names(cmd *cobra.Command, resource kube.Resource) []string {
	server, err := a.server()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionDeadline)
	defer cancel()
	names, _ := server.Names(ctx, resource.At(a.namespace(), ""))
	return names
}

func matching(words []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

// completeNames completes a first argument from the live objects.
func (a *app) completeNames(kind *inspect.Collection) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return matching(nil, "")
		}
		return matching(a.names(cmd, kind.Resource), prefix)
	}
}

// completeFlag completes a flag's value from the live objects.
func (a *app) completeFlag(cmd *cobra.Command, flag string, resource kube.Resource) {
	_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return matching(a.names(cmd, resource), prefix)
	})
}

func (a *app) completeObjects(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var words []string
	word, _, named := strings.Cut(prefix, "/")
	if kind := kindNamed(word); len(args) == 0 && named && kind != nil {
		for _, name := range a.names(cmd, kind.Resource) {
			words = append(words, word+"/"+name)
		}
	} else if len(args) == 0 {
		for _, kind := range garageKinds() {
			words = append(words, shortKind(kind)+"/")
		}
		words, directive := matching(words, prefix)
		return words, directive | cobra.ShellCompDirectiveNoSpace
	}
	return matching(words, prefix)
}

func (a *app) completeGlobalFlags(root *cobra.Command) {
	a.completeFlag(root, "namespace", kube.Namespaces)
	_ = root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		config, _ := a.config.ToRawKubeConfigLoader().RawConfig()
		return matching(slices.Sorted(maps.Keys(config.Contexts)), prefix)
	})
}
