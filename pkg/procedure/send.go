package procedure

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// triesAtOnce spares the operator's admission webhooks a flood.
const triesAtOnce = 8

// try asks whether the writes would be admitted, and returns the refusal of the first that would not.
func (r *Runner) try(ctx context.Context, writes []Write) error {
	var wave errgroup.Group
	wave.SetLimit(triesAtOnce)
	refusals := make([]error, len(writes))
	for i, w := range writes {
		if _, forGarage := w.Body.(admin.Change); !forGarage {
			wave.Go(func() error {
				refusals[i] = w.request(ctx, r.Server.Client, true)
				return nil
			})
		}
	}
	_ = wave.Wait() // the order of the writes picks the refusal, not that of the answers
	return cmp.Or(refusals...)
}

// send makes a write.
func (r *Runner) send(ctx context.Context, w Write) error {
	change, forGarage := w.Body.(admin.Change)
	if !forGarage {
		return w.request(ctx, r.Server.Client, false)
	}
	_, err := r.Server.Reach(ctx, r.live, false, func(ctx context.Context, garage *admin.Client) error { return garage.Make(ctx, change) })
	if err != nil {
		// The change may have been made, or overtaken by another: look again.
		return &kube.Error{Cause: kube.Conflict, Message: fmt.Sprintf("%s: %v", w, err)}
	}
	return nil
}

// request sends a write to the API server, or only asks whether it would be made.
func (w Write) request(ctx context.Context, client *kube.Client, dryRun bool) error {
	target, method := w.Target, map[string]string{"create": http.MethodPost, "patch": http.MethodPatch, "delete": http.MethodDelete}[w.Verb]
	if w.Verb == "create" {
		target.Name = ""
	}
	if options, deletes := w.Body.(metav1.DeleteOptions); deletes && dryRun {
		options.DryRun = []string{metav1.DryRunAll} // with a body, the server ignores the options in the URL
		w.Body = options
	}
	body, err := json.Marshal(w.Body)
	if err != nil {
		return err
	}
	request := client.Request(method, target).SetHeader("Content-Type", w.ContentType).Body(body)
	if w.Verb != "delete" {
		request.Param("fieldManager", api.Plugin)
	}
	if w.ContentType == string(types.ApplyYAMLPatchType) {
		request.Param("force", "true") // the installer owns the same fields
	}
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if err := request.Do(ctx).Error(); err != nil {
		return w.explain(client.Explain(err, w.Verb, target))
	}
	return nil
}

// explain names the write in its error, and keeps its secrets out.
func (w Write) explain(err error) error {
	message, cause := err.Error(), kube.CauseOf(err)
	for _, secret := range w.Secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	if w.ContentType == string(types.JSONPatchType) && strings.Contains(message, "the server rejected our request") {
		cause = kube.Conflict // the pointers no longer fit, which the server finds before it compares versions
	}
	return &kube.Error{Cause: cause, Message: fmt.Sprintf("%s: %s", w, message)}
}
