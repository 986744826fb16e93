package kube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// Tunnel is a port-forward to one Pod. It opens no local port, so no other process can use it.
type Tunnel struct {
	connection httpstream.Connection
	requests   atomic.Int64
}

// Forward opens a tunnel to a Pod.
func (c *Client) Forward(ctx context.Context, namespace, pod string) (*Tunnel, error) {
	target := Pods.At(namespace, pod).Sub("portforward")
	url := c.Request(http.MethodPost, target).URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return nil, err
	}
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.Config)
	if err != nil {
		return nil, err
	}
	dialer := portforward.NewFallbackDialerForStreaming(websocket,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })

	// Dial takes no context, so a late connection is closed where it arrives.
	opened, failed := make(chan httpstream.Connection), make(chan error, 1)
	go func() {
		connection, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
		if err != nil {
			failed <- err
			return
		}
		select {
		case opened <- connection:
		case <-ctx.Done():
			_ = connection.Close()
		}
	}()
	select {
	case connection := <-opened:
		return &Tunnel{connection: connection}, nil
	case err = <-failed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return nil, fmt.Errorf("port-forward to pod/%s: %w", pod, err)
}

// Dial connects to a port of the Pod.
func (t *Tunnel) Dial(port int32) (net.Conn, error) {
	headers := http.Header{}
	headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
	headers.Set(corev1.PortForwardRequestIDHeader, strconv.FormatInt(t.requests.Add(1), 10))
	headers.Set(corev1.StreamType, corev1.StreamTypeError)
	if _, err := t.connection.CreateStream(headers.Clone()); err != nil {
		return nil, err
	}
	headers.Set(corev1.StreamType, corev1.StreamTypeData)
	stream, err := t.connection.CreateStream(headers)
	if err != nil {
		return nil, err
	}
	return stream.(net.Conn), nil // a SPDY stream is a net.Conn
}

// Close ends the tunnel and its connections.
func (t *Tunnel) Close() { _ = t.connection.Close() }
