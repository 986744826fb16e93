package testenv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

const streamTimeout = time.Minute

// kubelet is what the API server calls for a Pod's log, exec and port-forward. It serves them from
// the Garage process that a test has put behind the Pod. Every Node of the server has its address.
type kubelet struct {
	*httptest.Server
	pods sync.Map // namespace/name to *GarageNode
}

func startKubelet() *kubelet {
	k, routes := &kubelet{}, http.NewServeMux()
	route := func(path string, serve func(container, http.ResponseWriter, *http.Request)) {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if node, found := k.pods.Load(r.PathValue("namespace") + "/" + r.PathValue("pod")); found {
				serve(container{node.(*GarageNode)}, w, r)
			} else {
				http.Error(w, "pod does not exist", http.StatusNotFound)
			}
		})
	}
	route("/containerLogs/{namespace}/{pod}/{container}", container.serveLog)
	route("/exec/{namespace}/{pod}/{container}", container.serveExec)
	route("/portForward/{namespace}/{pod}", container.servePortForward)
	k.Server = httptest.NewTLSServer(routes)
	return k
}

// addHosts makes the Nodes that recorded Pods are on. They last as long as the operator's turn.
func (k *kubelet) addHosts(n *Namespace) {
	address := k.Listener.Addr().(*net.TCPAddr)
	for _, name := range []string{"worker-a", "worker-b", "worker-c"} {
		_, err := n.Resource("Node").Create(context.Background(), object("Node", name, map[string]any{"status": corev1.NodeStatus{
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
		}}), metav1.CreateOptions{})
		Must(n.t, err)
	}
}

type container struct{ *GarageNode }

// serveLog sends the whole log so far, whatever was asked. Garage's lines bear their own time.
func (c container) serveLog(w http.ResponseWriter, _ *http.Request) {
	log, err := os.ReadFile(c.logFile())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = w.Write(log[:bytes.LastIndexByte(log, '\n')+1])
}

func (c container) serveExec(w http.ResponseWriter, r *http.Request) {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	remotecommand.ServeExec(w, r, c, "", "", "", r.URL.Query()["command"], options, streamTimeout, streamTimeout, remotecommand.SupportedStreamingProtocols)
}

// ExecInContainer runs the only program that Garage's image has.
func (c container) ExecInContainer(ctx context.Context, _, _, _ string, argv []string, in io.Reader, out, errOut io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration) error {
	if argv[0] != "/garage" {
		return fmt.Errorf("%s: no such file", argv[0])
	}
	command := exec.CommandContext(ctx, "garage", argv[1:]...)
	command.Env = []string{"GARAGE_CONFIG_FILE=" + c.ConfigFile}
	command.Stdin, command.Stdout, command.Stderr = in, out, errOut
	err := command.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		return utilexec.CodeExitError{Err: err, Code: exit.ExitCode()}
	}
	return err
}

func (c container) servePortForward(w http.ResponseWriter, r *http.Request) {
	portforward.ServePortForward(w, r, c, "", "", nil, streamTimeout, streamTimeout, portforward.SupportedProtocols)
}

// PortForward reaches the Admin API, the only port that the plugin asks for.
func (c container) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	if port != adminPort {
		return fmt.Errorf("nothing listens on port %d", port)
	}
	url := c.AdminURL
	if detour := c.cluster.detour.Load(); detour != nil {
		url = *detour
	}
	garage, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(garage, stream) // either side's end is the end
		_ = garage.Close()
	}()
	_, _ = io.Copy(stream, garage)
	return nil
}
