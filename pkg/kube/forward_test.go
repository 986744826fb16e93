package kube_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/cri-streaming/pkg/streaming/portforward"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

const silentPort = 1

// runtime answers a request of one byte with as many bytes as the port's number. Like
// containerd, it goes on after the client has closed its side.
type runtime struct{ ended <-chan struct{} }

func (r runtime) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	if _, err := stream.Read(make([]byte, 1)); err != nil {
		return err
	}
	if port == silentPort {
		<-r.ended
		return nil
	}
	for range port {
		if _, err := stream.Write([]byte{0}); err != nil {
			return err
		}
	}
	return nil
}

// The server takes only SPDY, as those before Kubernetes 1.31 and some proxies do.
func TestAnAbandonedConnectionHoldsNothingUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.Error(w, "no WebSockets", http.StatusBadRequest)
			return
		}
		portforward.ServePortForward(w, r, runtime{t.Context().Done()}, "", "", nil, time.Minute, time.Minute, portforward.SupportedProtocols)
	}))
	t.Cleanup(server.Close)
	client, err := kube.New(&rest.Config{Host: server.URL})
	testenv.Must(t, err)
	tunnel, err := client.Forward(t.Context(), "storage", "garage-0")
	testenv.Must(t, err)
	defer tunnel.Close()

	// read closes the connection at once if it is abandoned, and returns how much of the answer came.
	read := func(port int32, abandoned bool) int64 {
		came := make(chan int64, 1)
		go func() {
			conn, err := tunnel.Dial(port)
			if err == nil {
				_, err = conn.Write([]byte{0})
			}
			if err != nil {
				came <- -1
				return
			}
			if abandoned {
				_ = conn.Close()
			}
			if abandoned && port != silentPort {
				came <- 0
				return
			}
			n, _ := io.Copy(io.Discard, conn)
			came <- n
		}()
		select {
		case n := <-came:
			return n
		case <-time.After(20 * time.Second):
			t.Fatalf("the connection to port %d hangs", port)
			return 0
		}
	}
	read(1000, true)
	for range 10 {
		if n := read(3, false); n != 3 {
			t.Fatalf("%d of 3 bytes came after an answer was left unread", n)
		}
	}
	read(silentPort, true)
}
