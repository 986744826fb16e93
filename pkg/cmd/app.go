package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// app is what every command shares. It connects on first use, so help and files need no kubeconfig.
type app struct {
	genericiooptions.IOStreams
	version string
	args    []string
	config  *genericclioptions.ConfigFlags
	global  *pflag.FlagSet
	color   *choice
	// identities are the files of --identity.
	identities []string
	server     func() (inspect.Server, error)
}

func newApp(root *cobra.Command, version string, args []string, streams genericiooptions.IOStreams) *app {
	a := &app{IOStreams: streams, version: version, args: args, global: root.PersistentFlags()}
	a.use(genericclioptions.NewConfigFlags(true))
	a.config.AddFlags(root.PersistentFlags())
	a.color = addChoice(root, root.PersistentFlags(), "color", "", "when to use colour", "auto", "always", "never")
	a.completeGlobalFlags(root)
	return a
}

// use aims the app at the server that these flags name.
func (a *app) use(flags *genericclioptions.ConfigFlags) {
	a.config, a.server = flags, sync.OnceValues(func() (inspect.Server, error) { return a.connect(flags) })
}

func (a *app) connect(flags *genericclioptions.ConfigFlags) (inspect.Server, error) {
	config, err := flags.ToRESTConfig()
	// With nothing configured, client-go falls back to a server that nobody asked for.
	if clientcmd.IsEmptyConfig(err) || (err == nil && config.Host == "http://localhost:8080" && *flags.APIServer == "" && contextName(flags) == "") {
		return inspect.Server{}, errors.New("no kubeconfig with a current context was found; set KUBECONFIG, --kubeconfig or --context, or read a saved state with --from")
	}
	if err != nil {
		return inspect.Server{}, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	config.UserAgent = api.Plugin + "/" + a.version
	config.WarningHandler = rest.NoWarnings{} // the operator's are misleading in the procedures that provoke them
	client, err := kube.New(config)
	return inspect.Server{Client: client}, err
}

func contextName(flags *genericclioptions.ConfigFlags) string {
	config, _ := flags.ToRawKubeConfigLoader().RawConfig() // connect reports a broken file
	return cmp.Or(*flags.Context, config.CurrentContext)
}

// namespace is -n, else the context's.
func (a *app) namespace() string {
	if namespace, _, err := a.config.ToRawKubeConfigLoader().Namespace(); err == nil {
		return namespace
	}
	return cmp.Or(*a.config.Namespace, "default") // connect reports what is wrong
}

func (a *app) printer(out io.Writer) *render.Printer {
	return &render.Printer{Out: out, Aim: aimOf(a.global), Width: terminalWidth(out),
		Color: a.color.value == "always" || (a.color.value == "auto" && printers.AllowsColorOutput(out))}
}

// terminalWidth is zero for anything but a terminal.
func terminalWidth(out io.Writer) (width int) {
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

// interactive reports whether there is someone to ask.
func (a *app) interactive() bool { return printers.IsTerminal(a.In) && printers.IsTerminal(a.ErrOut) }

// choice is a flag that takes one of a few words. The first is its default.
type choice struct {
	value   string
	allowed []string
}

func addChoice(cmd *cobra.Command, flags *pflag.FlagSet, name, shorthand, usage string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed}
	flags.VarP(c, name, shorthand, usage+": "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// optional is a command's only argument, or empty.
func optional(args []string) string { return append(args, "")[0] }
