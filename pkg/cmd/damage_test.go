package cmd_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const escapes = "\x1b]0;x\a\u009b2J\u202e"

// damage makes a value look as if another release had written it: fields are missing, null or of
// another type, numbers are out of range, and text holds escape sequences.
func damage(random *rand.Rand, value any, inMetadata bool) any {
	switch value := value.(type) {
	case map[string]any:
		damaged := map[string]any{}
		for _, field := range slices.Sorted(maps.Keys(value)) {
			switch roll := random.IntN(75); {
			case field == "apiVersion" || field == "kind" || field == "namespace":
				damaged[field] = value[field]
			case roll > 3:
				damaged[field] = damage(random, value[field], inMetadata || field == "metadata")
			case roll == 3 && field != "metadata" && !inMetadata: // its types are the API server's
				damaged[field] = []any{nil, []any{nil}, map[string]any{}, "x", 1.5}[random.IntN(5)]
			}
		}
		return damaged
	case []any:
		damaged := make([]any, len(value))
		for i := range value {
			damaged[i] = damage(random, value[i], inMetadata)
		}
		return damaged
	case float64:
		if random.IntN(12) == 0 {
			return []any{0, -1, math.MaxInt32}[random.IntN(3)]
		}
	case string:
		if !strings.HasSuffix(value, "Z") && random.IntN(12) == 0 {
			return value + escapes
		}
	}
	return value
}

// readingLines are the commands that read a saved state.
var readingLines = []string{"status garage -o wide", "status -A", "status -A -o json", "nodes -A -o wide", "layout garage -o wide", "conditions -o wide", "conditions",
	"version", "doctor", "what-if garage --down zone=lab", "what-if garage --add z:1Ti", "bucket list -o wide", "key list -o wide", "key credentials photos-app",
	"config garage", "upgrade check"}

func itemsOf(t *testing.T, recording string) []any {
	var list struct {
		Items []any `json:"items"`
	}
	if err := yaml.Unmarshal(testenv.ReadFile(t, testenv.Recording(t, recording)), &list); err != nil {
		t.Fatal(err)
	}
	return list.Items
}

// edited is a recording with a change to each of the operator's objects.
func edited(t *testing.T, recording string, edit func(object map[string]any)) []any {
	items := itemsOf(t, recording)
	for _, item := range items {
		if object := item.(map[string]any); strings.HasPrefix(object["apiVersion"].(string), api.Group) {
			edit(object)
		}
	}
	return items
}

// onState runs command lines on a saved state that has these objects.
func onState(t *testing.T, items []any) func(line string) result {
	state := jsonOf(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
	return func(line string) result {
		return <-start(t, "", state, append(strings.Fields(line), "--from", "-")...).done
	}
}

func TestDamagedStatesNeitherCrashNorReachTheTerminal(t *testing.T) {
	for seed, name := range testenv.Recordings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			items, random, answered := itemsOf(t, name), rand.New(rand.NewPCG(uint64(seed), 1)), 0
			for range 4 {
				read := onState(t, damage(random, items, false).([]any))
				for _, line := range append([]string{"doctor -f " + testenv.Recording(t, name)}, readingLines...) {
					if read(line).lacks("\x1b", "\a", "\u009b", "\u202e").code != 2 {
						answered++
					}
				}
			}
			if answered == 0 {
				t.Error("the damage left nothing to answer")
			}
		})
	}
}

func TestWhatANewerOperatorAddsChangesNoAnswer(t *testing.T) {
	for _, name := range []string{"healthy", "quorum-lost", "cycle-draining", "edge"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			items := edited(t, name, func(object map[string]any) {
				object["spec"].(map[string]any)["future"] = map[string]any{"items": []any{1, nil}}
				if status, ok := object["status"].(map[string]any); ok {
					conditions, _ := status["conditions"].([]any)
					status["future"], status["conditions"] = true, append(conditions, map[string]any{"type": "Future", "status": "False", "severity": 3})
				}
			})
			items = append(items, json.RawMessage(`{"apiVersion": "`+api.Group+`/v1", "kind": "GarageFuture", "metadata": {"name": "x"}, "spec": [], "status": "x"}`))
			known, newer := onState(t, itemsOf(t, name)), onState(t, items)
			for _, line := range readingLines {
				if want, got := known(line), newer(line); strings.HasPrefix(line, "conditions") {
					got.exits(0, "Future", "unjudged")
				} else if got.String() != want.String() {
					t.Errorf("got %s\nwant %s", got, want)
				}
			}
		})
	}
}

func TestReadingObjectsWithNoStatus(t *testing.T) {
	for _, name := range testenv.Recordings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			read := onState(t, edited(t, name, func(object map[string]any) { delete(object, "status") }))
			for _, line := range readingLines {
				read(line).lacks("Healthy")
			}
		})
	}
	t.Run("on a server", func(t *testing.T) {
		t.Parallel()
		st, files := testenv.Load(t, "healthy"), t.TempDir()
		dropStatus(st)
		run(t, st.Kubeconfig, "backup", "--plaintext", "--to", files+"/backup").exits(0)
		run(t, st.Kubeconfig, "report", "--to", files+"/report").exits(0)
		for _, line := range []string{"verify " + files + "/backup", "status --live", "doctor", "blocks list", "logs", "cli -- status", "upgrade check"} {
			if r := run(t, st.Kubeconfig, strings.Fields(line)...).lacks("Healthy"); r.stdout+r.stderr == "" {
				t.Errorf("want an answer:\n%s", r)
			}
		}
	})
}

func TestFieldsInAnotherFormAreNotTakenForFine(t *testing.T) {
	t.Parallel()
	read := onState(t, edited(t, "healthy", func(object map[string]any) {
		switch status, _ := object["status"].(map[string]any); object["kind"] {
		case api.KindBucket:
			status["quotaUsage"] = map[string]any{"sizeBytes": "5Gi"}
		case api.KindCluster:
			status["layoutHistory"] = json.RawMessage(`{"currentVersion": 2, "versions": [{"version": 1, "status": "Draining"}], "updateTrackers": {"ab": {"sync": 1}}}`)
		}
	}))
	read("bucket list").exits(0, "the answer may be wrong: garagebucket/photos")
	read("doctor").exits(0, "[object-unreadable]", "[layout-unsettled]")

	items := itemsOf(t, "healthy")
	for _, item := range items {
		if pod := item.(map[string]any); pod["kind"] == "Pod" {
			pod["spec"].(map[string]any)["overhead"] = map[string]any{"cpu": "much"}
		}
	}
	onState(t, items)("status").exits(0, "Unknown", "[object-unreadable]").lacks("is down:", "is down for", "DOWN")
}

func dropStatus(st *testenv.State) {
	for _, kind := range []string{api.KindCluster, api.KindNode, api.KindBucket, api.KindKey} {
		for _, o := range st.List(kind) {
			st.PatchStatus(kind, o.GetName(), `status: null`)
		}
	}
}

// An older operator, or one that has not come round yet, leaves objects with no status at all.
func TestProceduresOnObjectsWithNoStatus(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			st, args := s.load(t)
			dropStatus(st)
			before := versions(st)
			if r := run(t, st.Kubeconfig, append(args, "--dry-run")...); r.stdout+r.stderr == "" || versions(st) != before {
				t.Errorf("want an answer and no write:\n%s", r)
			}
		})
	}
}

func TestInputPastItsLimitsIsRefused(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)
	for _, content := range []string{`{"a": ` + deep + `}`, "a: " + deep} {
		file := writeFile(t, "deep.yaml", content)
		run(t, "", "status", "--from", file).exits(2, "depth")
		run(t, "", "doctor", "-f", file).exits(2, "depth")
	}
}

func TestANodeWithABadValueIsNamedAndKeepsItsClaims(t *testing.T) {
	t.Parallel()
	state := string(testenv.ReadFile(t, testenv.Recording(t, "manual")))
	for _, edit := range [][2]string{
		{"capacity: 10Gi", `capacity: "1e-999999999"`}, {"capacity: 10Gi", `capacity: "1e999999999"`}, {"capacity: 10Gi", "capacity: lots"},
		{"clusterRef:\n      name: garage", "clusterRef: 5"},
	} {
		file := writeFile(t, "state.yaml", strings.Replace(state, edit[0], edit[1], 1))
		run(t, "", "status", "--from", file).exits(0, "garagenode/garage-storage-a", "object-unreadable").lacks("Healthy", "delete pvc")
	}
}
