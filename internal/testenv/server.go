package testenv

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	adminUser = "admin"
	// The API server reads its token file once, so every user is listed in advance.
	maxUsers = 1000
)

// Server is a real etcd and kube-apiserver with RBAC on and the Garage CRDs installed.
type Server struct {
	Kubeconfig string       // the administrator's, in the namespace "default"
	Config     *rest.Config // the administrator's; copy it before changing it
	Client     dynamic.Interface

	dir         string
	tokenSuffix string
	args        []string
	apiserver   *process
	kubelet     *kubelet
	users       atomic.Int32
	namespaces  atomic.Int32
	operator    operatorSlot
	restarting  sync.RWMutex
}

var sharedServer = sync.OnceValues(startServer)

// Start returns the test binary's server, starting it on first use.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := sharedServer()
	Must(t, err)
	return s
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer() (*Server, error) {
	dir, err := tempDirUntilExit()
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, tokenSuffix: "-" + rand.Text(), kubelet: startKubelet()}
	etcdURL, peerURL := "http://"+addresses[0], "http://"+addresses[1]
	if _, err := start(dir, "etcd", "--data-dir="+s.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL, "--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL); err != nil {
		return nil, err
	}
	if err := s.writeCredentials(addresses[2]); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addresses[2])
	s.args = []string{
		"--etcd-servers=" + etcdURL, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16", "--enable-priority-and-fairness=false",
		"--tls-cert-file=" + s.path("tls.crt"), "--tls-private-key-file=" + s.path("tls.key"),
		"--token-auth-file=" + s.path("tokens.csv"), "--authorization-mode=RBAC", "--service-account-issuer=testenv",
		"--service-account-key-file=" + s.path("accounts.key"), "--service-account-signing-key-file=" + s.path("accounts.key"),
		// These two rely on controllers, and none runs here.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
	}
	patient := rest.CopyConfig(s.Config)
	patient.Wrap(func(next http.RoundTripper) http.RoundTripper { return betweenRestarts{&s.restarting, next} })
	if s.Client, err = dynamic.NewForConfig(patient); err != nil {
		return nil, err
	}
	if err := s.startAPIServer(); err != nil {
		return nil, err
	}
	return s, s.installCRDs(context.Background())
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) token(user string) string { return user + s.tokenSuffix }

func userName(n int32) string { return fmt.Sprintf("user-%d", n) }

func (s *Server) writeCredentials(address string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	tokens := fmt.Appendf(nil, "%s,%s,%[2]s,system:masters\n", s.token(adminUser), adminUser)
	for n := range int32(maxUsers) {
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s\n", s.token(userName(n+1)), userName(n+1))
	}
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "accounts.key": accountsKey, "tokens.csv": tokens} {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}
	s.Config = &rest.Config{
		Host: "https://" + address, BearerToken: s.token(adminUser), CAData: certificate,
		QPS: -1, UserAgent: "testenv", WarningHandler: rest.NoWarnings{},
	}
	s.Kubeconfig, err = s.writeKubeconfig(adminUser, "default")
	return err
}

func (s *Server) writeKubeconfig(user, namespace string) (string, error) {
	const name = "testenv"
	path := s.path("kubeconfig-" + user + "-" + namespace)
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: s.token(user)}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}

func (s *Server) startAPIServer() error {
	client, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	if s.apiserver, err = start(s.dir, "kube-apiserver", s.args...); err != nil {
		return err
	}
	return s.apiserver.await(func() error {
		response, err := client.Get(s.Config.Host + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			body, _ := io.ReadAll(response.Body)
			return errors.New(strings.TrimSpace(string(body)))
		}
		return nil
	})
}

// Restart kills the API server and starts it again on the same address and data. Client waits
// it out, but every other connection is cut, so call it only from a test that is not parallel.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.apiserver.stop()
	Must(t, s.startAPIServer())
}

// betweenRestarts keeps each request but a watch, with its whole answer, clear of a restart.
type betweenRestarts struct {
	restarting *sync.RWMutex
	next       http.RoundTripper
}

func (b betweenRestarts) RoundTrip(request *http.Request) (*http.Response, error) {
	b.restarting.RLock()
	defer b.restarting.RUnlock()
	response, err := b.next.RoundTrip(request)
	if err != nil || request.URL.Query().Has("watch") {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}
