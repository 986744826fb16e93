package cmd_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const escapes = "\x1b]0;x\a\u009b2J\u202e"

// damage makes a value look as if another release had written it: fields are missing or new, and
// text holds escape sequences.
func damage(random *rand.Rand, value any) any {
	switch value := value.(type) {
	case map[string]any:
		damaged := map[string]any{}
		for _, field := range slices.Sorted(maps.Keys(value)) {
			if field == "apiVersion" || field == "kind" || field == "namespace" {
				damaged[field] = value[field]
			} else if random.IntN(25) > 0 {
				damaged[field] = damage(random, value[field])
			}
		}
		return damaged
	case []any:
		damaged := make([]any, len(value))
		for i := range value {
			damaged[i] = damage(random, value[i])
		}
		return damaged
	case string:
		if !strings.HasSuffix(value, "Z") && random.IntN(12) == 0 {
			return value + escapes
		}
	}
	return value
}

func TestDamagedStatesNeitherCrashNorReachTheTerminal(t *testing.T) {
	for seed, name := range testenv.Recordings() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var list struct {
				Items []any `json:"items"`
			}
			if err := yaml.Unmarshal(testenv.ReadFile(t, testenv.Recording(t, name)), &list); err != nil {
				t.Fatal(err)
			}
			random, answered := rand.New(rand.NewPCG(uint64(seed), 1)), 0
			for range 4 {
				items := append(damage(random, list.Items).([]any), json.RawMessage(`{"apiVersion": "`+api.Group+`/v1beta1", "kind": "GarageFuture", "metadata": {"name": "x"}}`))
				state := jsonOf(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
				for _, line := range []string{"status garage -o wide", "status -A", "nodes -A -o wide", "layout garage -o wide", "conditions -o wide", "conditions", "version",
					"doctor", "what-if garage --down zone=lab", "what-if garage --add z:1Ti", "bucket list -o wide", "key list -o wide", "config garage", "upgrade check"} {
					r := (<-start(t, "", state, append(strings.Fields(line), "--from", "-")...).done).lacks("\x1b", "\a", "\u009b", "\u202e")
					if r.code != 2 {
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

// An older operator, or one that has not come round yet, leaves objects with no status at all.
func TestProceduresOnObjectsWithNoStatus(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			st, args := s.load(t)
			for _, kind := range []string{api.KindCluster, api.KindNode, api.KindBucket, api.KindKey} {
				for _, o := range st.List(kind) {
					st.PatchStatus(kind, o.GetName(), `status: null`)
				}
			}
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
