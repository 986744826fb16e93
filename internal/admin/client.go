// Package admin calls Garage's Admin API. The token has full rights, so this package offers no
// way to name a call, and apart from Make only calls that change nothing.
package admin

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const maxAnswer = 64 << 20

// Client calls one Garage process.
type Client struct {
	http        *http.Client
	base, token string
}

// New returns a client for the Admin API at a base URL.
func New(base, token string, transport http.RoundTripper) *Client {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{&http.Client{Transport: transport, CheckRedirect: stay}, strings.TrimRight(base, "/"), strings.TrimSpace(token)}
}

// Health counts the reachable nodes and partitions.
func (c *Client) Health(ctx context.Context) (*api.Health, error) {
	health, err := c.call[struct {
		api.Health
		Up int `json:"storageNodesUp"` // the name since Garage v2.1
	}](ctx, "GetClusterHealth", nil)
	if err != nil {
		return nil, err
	}
	health.StorageNodesOK = max(health.StorageNodesOK, health.Up)
	return &health.Health, nil
}

// Status is one node's view of its peers.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	return c.call[Status](ctx, "GetClusterStatus", nil)
}

// Layout is the current layout and what is staged on it.
func (c *Client) Layout(ctx context.Context) (*Layout, error) {
	return c.call[Layout](ctx, "GetClusterLayout", nil)
}

// History is the layout's versions with the nodes' trackers.
func (c *Client) History(ctx context.Context) (*api.LayoutHistory, error) {
	return c.call[api.LayoutHistory](ctx, "GetClusterLayoutHistory", nil)
}

// call sends a GET, or a POST when there is a body.
func (c *Client) call[T any](ctx context.Context, endpoint string, body any) (*T, error) {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/v2/"+endpoint, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", endpoint, failure.Err)
	}
	defer func() { _ = response.Body.Close() }()
	answer := io.LimitReader(response.Body, maxAnswer)
	if response.StatusCode == http.StatusForbidden {
		return nil, errors.New("the Admin token was rejected")
	}
	if response.StatusCode != http.StatusOK {
		var failure struct {
			Message string `json:"message"`
		}
		_ = json.UnmarshalRead(answer, &failure) // the status alone will do
		return nil, fmt.Errorf("%s: %s %s", endpoint, response.Status, failure.Message)
	}
	result := new(T)
	if err := json.UnmarshalRead(answer, result); err != nil {
		return nil, fmt.Errorf("%s: %w", endpoint, err)
	}
	return result, nil
}
