package kube

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// How long the server may take to start an answer. A write waits for up to three admission webhooks.
const (
	readPatience  = 15 * time.Second
	writePatience = 40 * time.Second
)

// Client is a connection to one API server.
type Client struct {
	// Config is for the streaming protocols, which make their own connections.
	Config *rest.Config

	rest     *rest.RESTClient
	patience time.Duration
	skew     atomic.Int64
}

// New makes a client without contacting the server.
func New(config *rest.Config) (*Client, error) {
	// rest.Config.Timeout would also cut watches, so it only bounds the wait for an answer.
	c := &Client{Config: rest.CopyConfig(config), patience: config.Timeout}
	c.Config.Timeout, c.Config.QPS = 0, -1
	own := dynamic.ConfigFor(c.Config)
	own.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &watchdog{c, &oneHandshake{next: next, connected: make(chan struct{})}}
	})
	var err error
	c.rest, err = rest.UnversionedRESTClientFor(own)
	return c, err
}

// Host names the server in messages.
func (c *Client) Host() string { return WithoutLogin(c.Config.Host) }

// WithoutLogin drops "user:password@" from a server's address, which need not have a scheme.
func WithoutLogin(server string) string {
	if address, err := url.Parse(server); err == nil && address.Host != "" && address.User == nil {
		return server // an @ is then part of its path
	}
	at := strings.LastIndex(server, "@")
	if scheme, _, found := strings.Cut(server[:at+1], "://"); found {
		return scheme + "://" + server[at+1:]
	}
	return server[at+1:]
}

// Now is the server's time, so that a wrong local clock does not make status look stale.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// Request starts a request for a target. Pass its error through Explain.
func (c *Client) Request(method string, t Target) *rest.Request {
	root := "/apis"
	if t.Group == "" {
		root = "/api"
	}
	r := c.rest.Verb(method).AbsPath(root, t.APIVersion()).
		NamespaceIfScoped(t.Namespace, t.Namespace != "").Resource(t.Plural)
	if t.Name != "" {
		r.Name(t.Name)
	}
	if t.Subresource != "" {
		r.SubResource(t.Subresource)
	}
	if t.Labels != "" {
		r.Param("labelSelector", t.Labels)
	}
	if t.Fields != "" {
		r.Param("fieldSelector", t.Fields)
	}
	return r
}

// Get returns the JSON of one object.
func (c *Client) Get(ctx context.Context, t Target) ([]byte, error) {
	body, err := Body(c.Request(http.MethodGet, t).Do(ctx))
	return body, c.Explain(err, "get", t)
}

// GetPath returns what the server has at a path such as /version.
func (c *Client) GetPath(ctx context.Context, path string) ([]byte, error) {
	body, err := Body(c.rest.Get().AbsPath(path).Do(ctx))
	return body, c.Explain(err, "get", Target{Plural: path})
}

// Body returns an answer's bytes, or the server's own account of the failure, which Raw leaves out.
func Body(result rest.Result) ([]byte, error) {
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// watchdog gives up on a server that does not answer, and notes the server's clock.
// It sits below the credential plugins, so an interactive login is not hurried.
type watchdog struct {
	client *Client
	next   http.RoundTripper
}

func (w *watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	patience := cmp.Or(w.client.patience, writePatience)
	if request.Method == http.MethodGet {
		patience = cmp.Or(w.client.patience, readPatience)
	}
	ctx, cancel := context.WithCancel(request.Context())
	timer := time.AfterFunc(patience, cancel)
	response, err := w.next.RoundTrip(request.WithContext(ctx))
	if !timer.Stop() && err != nil {
		err = silence(patience)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// The header has whole seconds, so a small difference is no evidence.
		w.client.skew.Store(int64(time.Until(date).Truncate(3 * time.Second)))
	}
	response.Body = &releasingBody{response.Body, cancel}
	return response, nil
}

type releasingBody struct {
	io.ReadCloser
	release context.CancelFunc
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// oneHandshake holds a wave of requests back until the first has a connection, which HTTP/2 lets
// them all share. Otherwise each would pay for a TLS handshake of its own.
type oneHandshake struct {
	next      http.RoundTripper
	started   atomic.Bool
	connected chan struct{}
}

func (o *oneHandshake) RoundTrip(request *http.Request) (*http.Response, error) {
	if o.started.CompareAndSwap(false, true) {
		release := sync.OnceFunc(func() { close(o.connected) })
		defer release()
		trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
		return o.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	}
	select {
	case <-o.connected:
	case <-request.Context().Done():
	}
	return o.next.RoundTrip(request)
}
