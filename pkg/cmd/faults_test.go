package cmd_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

func TestProceduresUnderFaults(t *testing.T) {
	for _, s := range scenarios {
		for name, fault := range map[string]func(*testing.T, scenario, *testenv.State, []string){
			"killed after each write": killedAfterEachWrite,
			"a flaky server":          flakyServer,
			"two runs at once":        twoAtOnce,
			"a newer operator":        newerOperator,
		} {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				st, args := s.load(t)
				fault(t, s, st, args)
				s.check(t, st)
			})
		}
		t.Run(s.name+"/re-created under it", func(t *testing.T) {
			t.Parallel()
			var applied bool
			if t.Run("what it patched", func(t *testing.T) { applied = recreated(t, s) }); !applied {
				t.Run("what it wrote first", func(t *testing.T) { recreatedAlike(t, s) })
			}
		})
	}
}

// killedAfterEachWrite lets each run make one write. From then on nothing of that run gets through.
func killedAfterEachWrite(t *testing.T, s scenario, st *testenv.State, args []string) {
	for writes := 0; ; writes++ {
		var killed atomic.Bool
		command := start(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			switch {
			case killed.Load():
				fail(w, http.StatusUnauthorized, "killed")
			case !isWrite(r) || (s.repeats && writes > 0):
				server.ServeHTTP(w, r)
			case land(r, server):
				killed.Store(true)
				fail(w, http.StatusUnauthorized, "killed")
			default:
				fail(w, http.StatusConflict, "the object has been modified")
			}
		}), "", args...)
		r := s.play(t, st, command)
		if !killed.Load() {
			if r.code != 0 && !s.gone(r) {
				t.Fatalf("after %d killed runs:\n%s", writes, r)
			}
			return
		}
		if writes > 60 {
			t.Fatalf("the writes do not end:\n%s", r)
		}
	}
}

// gone recognises the honest answer about an object that an earlier run has deleted.
func (scenario) gone(r result) bool {
	return r.code == 2 && strings.Contains(r.stderr, "error: no Garage")
}

// flakyServer answers each write with a conflict, a 429 and a 500, then makes it but drops the
// connection. Every second watch has expired, and the others are cut after their first event.
func flakyServer(t *testing.T, s scenario, st *testenv.State, args []string) {
	var writes, watches atomic.Int32
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case isWrite(r) && (!s.traceless || writes.Load() < 8):
			turn := writes.Add(1) % 4
			if turn == 0 {
				land(r, server)
				panic(http.ErrAbortHandler)
			}
			fail(w, []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError}[turn-1], "try again")
		case !r.URL.Query().Has("watch"):
			server.ServeHTTP(w, r)
		case watches.Add(1)%2 == 0:
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "ERROR", "object": status(http.StatusGone, "too old resource version")})
		default:
			server.ServeHTTP(cutOff{w}, r)
		}
	})
	s.play(t, st, start(t, kubeconfig, "", args...)).exits(0)
}

// cutOff drops the connection in the middle of the first thing that is sent.
type cutOff struct{ http.ResponseWriter }

func (c cutOff) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c cutOff) Write(p []byte) (int, error) {
	n, _ := c.ResponseWriter.Write(p[:len(p)/2])
	return n, io.ErrClosedPipe
}

// twoAtOnce lets two runs decide on the same state before either writes.
func twoAtOnce(t *testing.T, s scenario, st *testenv.State, args []string) {
	var poised sync.WaitGroup
	poised.Add(2)
	rival := func() *running {
		arrive := sync.OnceFunc(poised.Done)
		command := start(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) {
				arrive()
				poised.Wait()
			}
			server.ServeHTTP(w, r)
		}), "", args...)
		go func() {
			r := <-command.done
			arrive()
			command.done <- r
		}()
		return command
	}
	first, second := rival(), rival()
	a, b := s.play(t, st, first), s.play(t, st, second)
	for _, r := range []result{a, b} {
		if r.code != 0 && r.code != 3 && !s.gone(r) {
			t.Errorf("a run that loses the race must finish or be refused:\n%s", r)
		}
	}
	if a.code != 0 && b.code != 0 {
		t.Errorf("neither run finished:\n%s\n%s", a, b)
	}
}

// recreated swaps the first cluster or node that the run patches for a new object of the same name,
// as GitOps would. Consent was for the old one, so the run must not go on with the new.
// It reports whether the run patched one.
func recreated(t *testing.T, s scenario) bool {
	st, args := s.load(t)
	originals := map[string]unstructured.Unstructured{}
	for _, o := range append(st.List(api.KindCluster), st.List(api.KindNode)...) {
		originals[strings.ToLower(o.GetKind())+"s/"+o.GetName()] = o
	}
	patched, swapped := make(chan unstructured.Unstructured, 1), make(chan struct{})
	var victim atomic.Value
	kubeconfig := proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		_, object, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, "/status"), "/namespaces/"+st.Name+"/")
		original, known := originals[object]
		switch write := isWrite(r); {
		case write && victim.Load() == object:
			t.Errorf("%s %s went to the new object", r.Method, object)
		case write && known && r.Method == http.MethodPatch && victim.Load() == nil:
			answer := httptest.NewRecorder()
			if server.ServeHTTP(answer, r); answer.Code == http.StatusOK {
				victim.Store(object)
				patched <- original
				select {
				case <-swapped:
				case <-t.Context().Done():
				}
			}
			relay(w, answer)
			return
		}
		server.ServeHTTP(w, r)
	})
	operator := s.operator
	s.operator = func(t *testing.T, st *testenv.State) {
		select {
		case o := <-patched:
			recreate(st, &o)
			close(swapped)
		default:
			if operator != nil && victim.Load() == nil {
				operator(t, st)
			}
		}
	}
	r := s.play(t, st, start(t, kubeconfig, "", args...))
	if victim.Load() != nil {
		r.exits(1)
	}
	return victim.Load() != nil
}

// recreatedAlike is for a run whose consent was not about the object that it writes first, such as
// one that it creates. That object is deleted and made again as it was. The run may stop or go on.
func recreatedAlike(t *testing.T, s scenario) {
	st, args := s.load(t)
	var swapped atomic.Bool
	var swapping sync.Mutex // the operator must not look while the object is gone
	if operator := s.operator; operator != nil {
		s.operator = func(t *testing.T, st *testenv.State) {
			swapping.Lock()
			defer swapping.Unlock()
			operator(t, st)
		}
	}
	r := s.play(t, st, start(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Accept-Encoding")
		if !isWrite(r) || r.Method == http.MethodDelete || !strings.HasPrefix(r.URL.Path, "/apis/"+api.Group) || swapped.Swap(true) {
			server.ServeHTTP(w, r)
			return
		}
		swapping.Lock()
		defer swapping.Unlock()
		answer, o := httptest.NewRecorder(), &unstructured.Unstructured{}
		if server.ServeHTTP(answer, r); o.UnmarshalJSON(answer.Body.Bytes()) != nil || answer.Code >= http.StatusMultipleChoices {
			t.Errorf("the first write failed: %s", answer.Body)
		} else {
			recreate(st, o)
		}
		relay(w, answer)
	}), "", args...))
	switch {
	case !swapped.Load():
		t.Skip("it creates or patches no Garage object")
	case r.code == 0:
		s.check(t, st)
	default:
		r.exits(1, "deleted")
	}
}

func recreate(st *testenv.State, o *unstructured.Unstructured) {
	st.Delete(o.GetKind(), o.GetName())
	o.SetResourceVersion("")
	o.SetUID("")
	st.Create(jsonOf(o.Object))
}

func relay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// The server is shared, so this test runs alone, and restarts it once for each batch of procedures
// that have made their first write.
func TestProceduresAcrossARestart(t *testing.T) {
	var restarting sync.RWMutex
	undisturbed := func(do func()) {
		restarting.RLock()
		defer restarting.RUnlock()
		do()
	}
	arrivals, finished := make(chan chan struct{}), make(chan struct{})
	for _, s := range scenarios {
		go func() {
			defer func() { finished <- struct{}{} }()
			t.Run(s.name, func(t *testing.T) {
				st, args := s.load(t)
				var command *running
				undisturbed(func() { command = untilFirstWrite(t, st, args) })
				restarted := make(chan struct{})
				arrivals <- restarted
				<-restarted
				s.play(t, st, command).exits(0)
				undisturbed(func() { s.check(t, st) })
			})
		}()
	}
	var batch []chan struct{}
	for left := len(scenarios); left > 0; {
		select {
		case restarted := <-arrivals:
			batch = append(batch, restarted)
		case <-finished:
			left--
		case <-time.After(5 * time.Second):
			if len(batch) > 0 {
				restarting.Lock()
				testenv.Start(t).Restart(t)
				restarting.Unlock()
			}
			for _, restarted := range batch {
				close(restarted)
			}
			batch = nil
		}
	}
}

// untilFirstWrite starts a command and returns once it has made a write.
func untilFirstWrite(t *testing.T, st *testenv.State, args []string) *running {
	wrote := make(chan struct{})
	written := sync.OnceFunc(func() { close(wrote) })
	command := start(t, proxy(t, st, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if isWrite(r) {
			defer written()
		}
		server.ServeHTTP(w, r)
	}), "", args...)
	select {
	case <-wrote:
	case r := <-command.done:
		t.Fatalf("it ended without a write:\n%s", r)
	}
	return command
}
