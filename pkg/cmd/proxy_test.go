package cmd_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

type interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxy returns a kubeconfig whose requests pass through intercept on their way to the API server.
// So do the calls to the state's Garage, if it has one, until the next proxy is made.
func proxy(t *testing.T, st *testenv.State, intercept interceptor) string {
	if st.Garage != nil {
		st.Garage.Detour(inFrontOf(t, st.Garage.AdminURL, http.DefaultTransport, nil, intercept))
	}
	return proxyAs(t, st, st.Server.Config, nil, intercept)
}

// proxyAs is proxy for any user and the API server alone, and may look at the server's answers.
func proxyAs(t *testing.T, st *testenv.State, user *rest.Config, inspect func(*http.Response) error, intercept interceptor) string {
	t.Helper()
	transport, err := rest.TransportFor(user)
	if err != nil {
		t.Fatal(err)
	}
	return kubeconfigFor(t, inFrontOf(t, st.Server.Config.Host, transport, inspect, intercept), st.Name)
}

func inFrontOf(t *testing.T, server string, transport http.RoundTripper, inspect func(*http.Response) error, intercept interceptor) (address string) {
	t.Helper()
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	upstream := httputil.NewSingleHostReverseProxy(target)
	upstream.Transport, upstream.FlushInterval, upstream.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
	upstream.ModifyResponse = inspect
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, upstream) }))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.URL
}

func status(code int, message string) metav1.Status {
	return metav1.Status{APIVersion: "v1", Kind: "Status", Status: metav1.StatusFailure, Code: int32(code), Message: message}
}

func fail(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status(code, message))
}

// bodyOf returns a request's body and leaves it to be read again.
func bodyOf(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// isWrite reports whether a request would change an object, or Garage.
func isWrite(r *http.Request) bool {
	dryRun := r.URL.Query().Has("dryRun") || (r.Method == http.MethodDelete && bytes.Contains(bodyOf(r), []byte("dryRun")))
	onlyAsks := func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) }
	return r.Method != http.MethodGet && !dryRun && !slices.ContainsFunc([]string{"/selfsubjectaccessreviews", "/portforward", "/v2/ListWorkers", "/v2/GetBlockInfo"}, onlyAsks)
}

// land passes a write on and keeps the answer from the client. It reports whether the write was made.
func land(r *http.Request, server http.Handler) bool {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	return answer.Code < http.StatusMultipleChoices
}
