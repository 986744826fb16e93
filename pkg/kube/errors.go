package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Cause sorts failures by what the user, or a retry, can do about them.
type Cause int

// Causes.
const (
	Other        Cause = iota
	Unreachable        // no answer, or a broken one
	Unauthorized       // the credentials were rejected
	Forbidden          // by RBAC, not by admission
	NotServed          // the server has no such resource at that version
	NotFound           // no such object
	Conversion         // the conversion webhook failed
	WebhookDown        // an admission webhook could not be called
	Denied             // admission or validation said no
	Conflict           // the object changed, or already exists
	Busy               // 429 or 5xx
)

// Error is a failed request in words that name the cause.
type Error struct {
	Cause   Cause
	Message string
	Err     error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Err }

// CauseOf returns Other for an error that no request produced.
func CauseOf(err error) Cause {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause
	}
	return Other
}

// Transient reports whether the same request may well succeed later.
func Transient(err error) bool {
	cause := CauseOf(err)
	return cause == Unreachable || cause == Busy || cause == WebhookDown || cause == Conversion
}

type silence time.Duration

func (s silence) Error() string {
	return fmt.Sprintf("no answer in %s (--request-timeout waits longer)", time.Duration(s))
}

// Explain turns the error of a request into an *Error. Nil and cancellation pass through.
func (c *Client) Explain(err error, verb string, t Target) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	cause, message := c.explain(err, verb, t)
	return &Error{Cause: cause, Message: message, Err: err}
}

func (c *Client) explain(err error, verb string, t Target) (Cause, string) {
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		if request, ok := errors.AsType[*url.Error](err); ok {
			return Unreachable, fmt.Sprintf("cannot reach the API server at %s: %v", c.Host(), request.Err)
		}
		return Unreachable, fmt.Sprintf("cannot %s %s at %s: %v", verb, t.Resource, c.Host(), err)
	}
	status := failure.ErrStatus
	says := func(fragment string) bool { return strings.Contains(status.Message, fragment) }
	switch {
	case says("conversion webhook"):
		return Conversion, fmt.Sprintf("the conversion webhook for %s is not working; is the operator running? The server said: %s", t.Resource, status.Message)
	case says("failed calling webhook"):
		return WebhookDown, "an admission webhook does not answer; is the operator running? The server said: " + status.Message
	case says("denied the request"), says("denied request"), status.Code == http.StatusUnprocessableEntity, status.Code == http.StatusBadRequest:
		return Denied, status.Message
	case status.Code == http.StatusUnauthorized:
		return Unauthorized, fmt.Sprintf("the API server at %s rejected your credentials; log in again", c.Host())
	case status.Code == http.StatusForbidden && (verb == "get" || verb == "list" || verb == "watch" || says("cannot "+verb)):
		return Forbidden, "forbidden: you may not " + Permission(verb, t)
	case status.Code == http.StatusForbidden:
		return Denied, status.Message
	case status.Code == http.StatusNotFound && t.Name == "" && verb != "create":
		return NotServed, fmt.Sprintf("the API server does not serve %s at %s", t.Resource, t.Version)
	case status.Code == http.StatusNotFound:
		return NotFound, status.Message
	case status.Code == http.StatusConflict, status.Code == http.StatusGone:
		return Conflict, status.Message
	case status.Code == http.StatusTooManyRequests, status.Code >= http.StatusInternalServerError:
		return Busy, fmt.Sprintf("the API server could not %s %s: %s", verb, t.Resource, status.Message)
	}
	return Other, status.Message
}

// Permission words one right: "list pods in namespace storage".
func Permission(verb string, t Target) string {
	what := strings.TrimSuffix(t.String()+"/"+t.Subresource, "/")
	switch {
	case t.Namespace != "":
		return fmt.Sprintf("%s %s in namespace %s", verb, what, t.Namespace)
	case t.ClusterScoped || t.Version == "":
		return verb + " " + what
	}
	return fmt.Sprintf("%s %s in all namespaces", verb, what)
}
