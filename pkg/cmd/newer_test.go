package cmd_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const newerField = "fromANewerOperator"

// withNewerFields returns a Garage object, or a list of them, with an unknown field at every level of spec and status.
func withNewerFields(text []byte) []byte {
	var plant func(value any)
	plant = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				plant(item)
			}
		case map[string]any:
			for name, child := range value {
				// The keys of these are data, not fields.
				if !slices.Contains([]string{"limits", "requests", "updateTrackers"}, name) {
					plant(child)
				}
			}
			value[newerField] = "kept"
		}
	}
	var document map[string]any
	_ = json.Unmarshal(text, &document) // it comes from the API server
	items, _ := document["items"].([]any)
	for _, item := range append(items, document) {
		if object := item.(map[string]any); object["kind"] != "Status" {
			plant(object["spec"])
			plant(object["status"])
		}
	}
	return []byte(jsonOf(document))
}

// dropped lists the places that exist before and after, but have lost the unknown field.
func dropped(path string, before, after any) (places []string) {
	switch before := before.(type) {
	case []any:
		after, _ := after.([]any)
		for i := range min(len(before), len(after)) {
			places = append(places, dropped(fmt.Sprint(path, "/", i), before[i], after[i])...)
		}
	case map[string]any:
		after, exists := after.(map[string]any)
		if exists && before[newerField] != nil && after[newerField] == nil {
			return []string{path}
		}
		for name := range after {
			places = append(places, dropped(path+"/"+name, before[name], after[name])...)
		}
	}
	return places
}

// newerOperator shows the run objects full of unknown fields, and applies each patch to such an
// object to see what is left of them. The real schema would prune them, so they are not stored.
func newerOperator(t *testing.T, s scenario, st *testenv.State, args []string) {
	ours := func(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/apis/"+api.Group+"/") }
	plant := func(response *http.Response) error {
		if r := response.Request; !ours(r) || r.Method != http.MethodGet || r.URL.Query().Has("watch") {
			return nil
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		text = withNewerFields(text)
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
		response.Header.Set("Content-Length", strconv.Itoa(len(text)))
		return nil
	}
	kubeconfig := proxyAs(t, st, st.Server.Config, plant, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Accept-Encoding")
		if r.Method == http.MethodPut {
			t.Errorf("PUT %s replaces a whole object", r.URL.Path)
		}
		if ours(r) && r.Method == http.MethodPatch && isWrite(r) {
			live := httptest.NewRecorder()
			server.ServeHTTP(live, httptest.NewRequest(http.MethodGet, r.URL.Path, nil))
			if places := droppedBy(r, live.Body.Bytes()); len(places) > 0 {
				t.Errorf("PATCH %s drops the fields of %v: %s", r.URL.Path, places, bodyOf(r))
			}
		}
		server.ServeHTTP(w, r)
	})
	s.play(t, st, start(t, kubeconfig, "", args...)).exits(0)
}

func droppedBy(patch *http.Request, object []byte) []string {
	var removed []string // on purpose, even if something new takes the place
	patched, err := jsonpatch.MergePatch(object, bodyOf(patch))
	if patch.Header.Get("Content-Type") == string(types.JSONPatchType) {
		operations := must(jsonpatch.DecodePatch(bodyOf(patch)))
		for _, operation := range operations {
			if operation.Kind() == "remove" {
				removed = append(removed, must(operation.Path()))
			}
		}
		patched, err = operations.Apply(object)
	}
	if err != nil {
		return nil // the object has moved on, and the server will refuse the patch too
	}
	var before, after any
	_, _ = json.Unmarshal(object, &before), json.Unmarshal(patched, &after)
	return slices.DeleteFunc(dropped("", before, after), func(place string) bool { return slices.Contains(removed, place) })
}
