package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-garage/kubectl-garage/internal/credentials"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/view"
)

func (a *app) bucketCommand() *cobra.Command {
	list := a.listing(&cobra.Command{
		Short: "List buckets with their size, quota and keys",
		Long: `Shows each GarageBucket as the operator last read it, about every 5 minutes.
Rights are r for read, w for write and o for owner.`,
		Example: "  kubectl garage bucket list -n storage\n  kubectl garage bucket list -A -l team=photos -o wide",
	}, inspect.Buckets.Collection, inspect.Keys.Collection, func(s *inspect.Snapshot, several bool) render.Result { return view.NewBuckets(s, several) })
	return parent("bucket", "List buckets and clean up their uploads", list, a.cleanupUploadsCommand())
}

func (a *app) keyCommand() *cobra.Command {
	list := a.listing(&cobra.Command{
		Short: "List keys with their rights and expiry",
		Long: `Shows each GarageKey as the operator last read it, about every 5 minutes. Rights
are r for read, w for write and o for owner; * is every bucket. It reads no
Secret.`,
		Example: "  kubectl garage key list -n storage\n  kubectl garage key list -A -o json",
	}, inspect.Keys.Collection, inspect.Buckets.Collection, func(s *inspect.Snapshot, several bool) render.Result { return view.NewKeys(s, several) })
	return parent("key", "List keys and print their credentials", list, a.credentialsCommand())
}

// listing completes a command that lists one kind. It does without the partner kind if it must.
func (a *app) listing(cmd *cobra.Command, kind, partner *inspect.Collection, result func(s *inspect.Snapshot, several bool) render.Result) *cobra.Command {
	cmd.Use, cmd.Aliases, cmd.Args, cmd.ValidArgsFunction = "list", []string{"ls"}, cobra.NoArgs, cobra.NoFileCompletions
	r, out := a.addReading(cmd).withAll(), a.addOutput(cmd, "wide")
	selector := cmd.Flags().StringP("selector", "l", "", "only those whose labels match this `SELECTOR`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := labels.Parse(*selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		source, err := r.source()
		if err != nil {
			return err
		}
		query := kind.List(r.scope())
		query.Selector = *selector
		queries := []inspect.Query{query, partner.List(r.scope())}
		if r.all { // in one namespace, what was created a moment ago must show
			queries = inspect.Glance(queries...)
		}
		s, err := inspect.Read(cmd.Context(), source, queries...)
		if err := cmp.Or(err, s.Unread(kind)); err != nil {
			return err
		}
		r.warnOfGaps(s, kind, partner)
		return out.print(result(s, r.scope() == ""))
	}
	return cmd
}

func (a *app) credentialsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "credentials NAME",
		Short: "Print a key's credentials for a shell, the AWS CLI or rclone",
		Long: `Prints the secret of a GarageKey, with the endpoint and the region. The endpoint
is the cluster's Service, which only Pods can reach: from elsewhere, give
--endpoint. The aws format belongs in ~/.aws/config.`,
		Example: `  eval "$(kubectl garage key credentials photos-app)"
  kubectl garage key credentials photos-app --format aws >> ~/.aws/config
  kubectl garage key credentials photos-app --format rclone --endpoint https://s3.example.com`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeNames(inspect.Keys.Collection),
	}
	var given credentials.Credentials
	r, out, flags := a.addReading(cmd), a.addOutput(cmd), cmd.Flags()
	format := addChoice(cmd, flags, "format", "", "the client to write for", credentials.Env, credentials.AWS, credentials.Rclone)
	profile := flags.String("profile", "", "the `NAME` of the AWS profile or the rclone remote (default the key's)")
	flags.StringVar(&given.Endpoint, "endpoint", "", "the S3 `URL` to use instead of the cluster's Service")
	flags.StringVar(&given.Region, "region", "", "the S3 `REGION` to use instead of the cluster's")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch endpoint, err := url.Parse(given.Endpoint); {
		case given.Endpoint != "" && (err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https")):
			return fmt.Errorf("--endpoint must be an http or https URL, not %q", given.Endpoint)
		case out.structured() && flags.Changed("format"):
			return errors.New("--format does not go with -o " + out.value)
		case *profile != "" && format.value == credentials.Env:
			return errors.New("--profile needs --format aws or rclone")
		}
		source, err := r.source()
		if err != nil {
			return err
		}
		found, warnings, err := credentials.Find(cmd.Context(), source, api.Ref{Namespace: r.scope(), Name: args[0]}, given)
		if err != nil {
			return err
		}
		if given.Endpoint == "" && strings.Contains(found.Endpoint, ".svc") {
			warnings = append(warnings, "only Pods can reach "+found.Endpoint+"; from elsewhere, give --endpoint")
		}
		for _, warning := range warnings {
			a.printer(a.ErrOut).Line("warning: %s", warning)
		}
		if out.structured() {
			return out.print(credentialsResult{render.Kind("Credentials"), found})
		}
		text, err := found.Format(format.value, cmp.Or(*profile, args[0]))
		if err == nil {
			_, err = io.WriteString(a.Out, text)
		}
		return err
	}
	return cmd
}

type credentialsResult struct {
	render.Header
	credentials.Credentials
}

// Text is left to Format, which can refuse a value.
func (credentialsResult) Text(*render.Printer) {}
