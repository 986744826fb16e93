// Command bare is the floor for start-up time and size: cobra and kubectl's flags, and nothing else.
package main

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

func main() {
	flags := genericclioptions.NewConfigFlags(true)
	root := &cobra.Command{Use: "bare", RunE: func(*cobra.Command, []string) error {
		_, err := flags.ToRESTConfig()
		return err
	}}
	flags.AddFlags(root.PersistentFlags())
	if root.Execute() != nil {
		os.Exit(1)
	}
}
