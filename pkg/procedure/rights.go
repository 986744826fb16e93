package procedure

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

var accessReviews = kube.Resource{Group: "authorization.k8s.io", Version: "v1", Plural: "selfsubjectaccessreviews", ClusterScoped: true}

// Required lists every right without which the procedure does not start.
func (n Needs) Required() []Right {
	var rights []Right
	for _, c := range n.Reads {
		if !c.Everywhere {
			rights = append(rights, May(c.Resource, "list", "watch")...)
		}
	}
	return append(rights, n.Rights...)
}

// checkRights names every right that the user lacks, so that no procedure stops half-way for one.
func checkRights(ctx context.Context, client *kube.Client, needs Needs) error {
	rights := needs.Required()
	missing := make([]string, len(rights))
	reviews, ctx := errgroup.WithContext(ctx)
	for i, right := range rights {
		reviews.Go(func() error {
			target := right.Resource.At(needs.Namespace, "").Sub(right.Subresource)
			allowed, err := allowed(ctx, client, right.Verb, target)
			if !allowed {
				missing[i] = kube.Permission(right.Verb, target)
			}
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return err
	}
	if missing = slices.DeleteFunc(missing, func(right string) bool { return right == "" }); len(missing) > 0 {
		return fmt.Errorf("forbidden: you may not %s; nothing was changed", strings.Join(missing, ", nor "))
	}
	return nil
}

func allowed(ctx context.Context, client *kube.Client, verb string, t kube.Target) (bool, error) {
	var review authorizationv1.SelfSubjectAccessReview
	review.APIVersion, review.Kind = accessReviews.APIVersion(), "SelfSubjectAccessReview"
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: verb, Namespace: t.Namespace, Group: t.Group, Resource: t.Plural, Subresource: t.Subresource,
	}
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	target := accessReviews.At("", "")
	body, err = kube.Body(client.Request(http.MethodPost, target).SetHeader("Content-Type", "application/json").Body(body).Do(ctx))
	if err != nil {
		return false, client.Explain(err, "create", target)
	}
	err = json.Unmarshal(body, &review)
	return review.Status.Allowed, err
}
