package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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
	request := strconv.FormatInt(t.requests.Add(1), 10)
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		headers.Set(corev1.PortForwardRequestIDHeader, request)
		headers.Set(corev1.StreamType, streamType)
		return t.connection.CreateStream(headers)
	}
	// The protocol wants a pair of streams, in either order, and each takes a round trip.
	var pair errgroup.Group
	var data, complaints httpstream.Stream
	pair.Go(func() (err error) { complaints, err = open(corev1.StreamTypeError); return err })
	pair.Go(func() (err error) { data, err = open(corev1.StreamTypeData); return err })
	if err := pair.Wait(); err != nil {
		return nil, err
	}
	conn := &forwarded{data, complaints, sync.OnceValue(func() error {
		if complaint, _ := io.ReadAll(complaints); len(complaint) > 0 {
			return errors.New(string(complaint))
		}
		return io.EOF
	})}
	go conn.end() //nolint:errcheck // an unread complaint would hold up the other streams; Read takes the result
	return conn, nil
}

// forwarded is a connection that ends with the kubelet's reason, such as a refusal by the port.
type forwarded struct {
	httpstream.Stream
	complaints httpstream.Stream
	end        func() error
}

func (f *forwarded) Read(p []byte) (int, error) {
	n, err := f.Stream.Read(p)
	if errors.Is(err, io.EOF) {
		err = f.end()
	}
	return n, err
}

// Close also drops what is still to come: a stream's own Close ends only the sending half, and an
// answer that nobody reads would hold up the other streams.
func (f *forwarded) Close() error {
	return errors.Join(f.Stream.Close(), f.Reset(), f.complaints.Close(), f.complaints.Reset())
}

// A stream has no addresses and no deadlines.
func (*forwarded) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*forwarded) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*forwarded) SetDeadline(time.Time) error      { return os.ErrNoDeadline }
func (*forwarded) SetReadDeadline(time.Time) error  { return os.ErrNoDeadline }
func (*forwarded) SetWriteDeadline(time.Time) error { return os.ErrNoDeadline }

// Close ends the tunnel and its connections.
func (t *Tunnel) Close() { _ = t.connection.Close() }
