// Package podio reads the log of a Pod's container and runs programs in it.
package podio

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"
)

// Client reaches containers through the API server.
type Client struct {
	config *rest.Config
	rest   *rest.RESTClient
}

// New returns a client for the server that config names.
func New(config *rest.Config) (*Client, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	return &Client{config, client}, err
}

// Container names one container. An empty Name stands for the Pod's only one.
type Container struct{ Namespace, Pod, Name string }

func (c *Client) request(verb string, of Container, subresource string) *rest.Request {
	request := c.rest.Verb(verb).AbsPath("/api/v1").Namespace(of.Namespace).Resource("pods").Name(of.Pod).SubResource(subresource)
	if of.Name != "" {
		request.Param("container", of.Name)
	}
	return request
}

// LogOptions selects part of a log. The zero value is all that has been written so far.
type LogOptions struct {
	Follow     bool
	Previous   bool // of the container's last run
	Timestamps bool // the kubelet puts its own before each line
	Tail       *int
	Since      time.Duration
	SinceTime  time.Time // wins over Since
}

// Log opens a container's log. It needs get on pods/log.
func (c *Client) Log(ctx context.Context, of Container, options LogOptions) (io.ReadCloser, error) {
	request := c.request(http.MethodGet, of, "log").
		Param("follow", strconv.FormatBool(options.Follow)).
		Param("previous", strconv.FormatBool(options.Previous)).
		Param("timestamps", strconv.FormatBool(options.Timestamps))
	if options.Tail != nil {
		request.Param("tailLines", strconv.Itoa(*options.Tail))
	}
	if !options.SinceTime.IsZero() {
		request.Param("sinceTime", options.SinceTime.UTC().Format(time.RFC3339))
	} else if options.Since > 0 {
		request.Param("sinceSeconds", strconv.FormatInt(int64((options.Since+time.Second-1)/time.Second), 10))
	}
	return request.Stream(ctx)
}

// Exec runs a program, with no shell and no terminal, and returns its exit code. A nil stdin is closed.
// The error is only for a program that could not be run. It needs create on pods/exec.
func (c *Client) Exec(ctx context.Context, in Container, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	request := c.request(http.MethodPost, in, "exec").
		Param("stdin", strconv.FormatBool(stdin != nil)).Param("stdout", "true").Param("stderr", "true")
	for _, word := range argv {
		request.Param("command", word)
	}
	websocket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, request.URL().String())
	if err != nil {
		return 0, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, request.URL())
	if err != nil {
		return 0, err
	}
	// As in kubectl: servers before 1.30 and some proxies take only SPDY.
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return 0, err
	}
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: stderr})
	if exit, ran := errors.AsType[exec.CodeExitError](err); ran {
		return exit.Code, nil
	}
	return 0, err
}
