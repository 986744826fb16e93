package check_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/check"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// findingCase is one entry of testdata/cases.yaml, which explains the form.
type findingCase struct {
	ID       string         `json:"id"`
	From     string         `json:"from"`
	Trips    edits          `json:"trips"`
	Says     string         `json:"says"`
	Severity check.Severity `json:"severity"`
	Misses   edits          `json:"misses"`
	Skips    edits          `json:"skips"`
}

type edits map[string]json.RawMessage

// world is JSON documents by KIND/NAME, and by the special keys of testdata/cases.yaml.
type world map[string][]byte

var versions = map[string]string{
	"GarageCluster": inspect.Clusters.APIVersion(), "StorageClass": inspect.StorageClasses.APIVersion(), "BucketAccessClass": inspect.AccessClasses.APIVersion(),
	"Namespace": "v1", "Node": "v1", "Pod": "v1", "Secret": "v1", "ConfigMap": "v1", "PersistentVolumeClaim": "v1",
}

// A store that Garage itself finds healthy, for the recording of that name.
const healthyLive = `{"health": {"status": "healthy", "storageNodes": 3, "storageNodesOk": 3, "partitions": 256, "partitionsQuorum": 256, "partitionsAllOk": 256},
	"nodes": [{"id": "$0", "isUp": true}, {"id": "$1", "isUp": true}, {"id": "$2", "isUp": true}], "history": {"currentVersion": 2},
	"layout": {"roles": [{"id": "$0", "zone": "lab", "capacity": 1000000, "storedPartitions": 256},
		{"id": "$1", "zone": "lab", "capacity": 1000000, "storedPartitions": 256}, {"id": "$2", "zone": "lab", "capacity": 1000000, "storedPartitions": 256}]}}`

type recording struct {
	world     world
	namespace string
	taken     time.Time
	ids       []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readRecording(t *testing.T, name string) recording {
	r := recording{world: world{}, namespace: "storage", taken: time.Now()}
	if name == "nothing" {
		return r
	}
	var list unstructured.UnstructuredList
	var saved inspect.Saved
	raw := must(yaml.YAMLToJSON(testenv.ReadFile(t, testenv.Recording(t, name))))
	if err := cmp.Or(list.UnmarshalJSON(raw), saved.Add(raw)); err != nil {
		t.Fatal(err)
	}
	for _, item := range list.Items {
		key := item.GetKind() + "/" + item.GetName()
		if item.GetKind() == "Pod" && item.GetLabels()[api.LabelName] == api.OperatorName {
			key = "Pod/operator"
		}
		if item.GetKind() == api.KindCluster {
			r.namespace = item.GetNamespace()
		}
		if id, _, _ := unstructured.NestedString(item.Object, "status", "nodeId"); strings.Contains(key, "storage") && id != "" {
			r.ids = append(r.ids, id)
		}
		r.world[key] = must(item.MarshalJSON())
	}
	r.taken = saved.Taken
	return r
}

var placeholder = regexp.MustCompile(`\$\d|@[+-]\w+`)

func (r recording) edit(changes edits) recording {
	r.world = maps.Clone(r.world)
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		keys := []string{key}
		if stem, all := strings.CutSuffix(key, "*"); all {
			keys = slices.DeleteFunc(slices.Collect(maps.Keys(r.world)), func(k string) bool { return !strings.HasPrefix(k, stem) })
		}
		for _, target := range keys {
			if string(changes[key]) == "null" {
				delete(r.world, target)
				continue
			}
			if r.world[target] == nil {
				r.world[target] = r.fill(r.blank(target))
			}
			r.world[target] = must(jsonpatch.MergePatch(r.world[target], r.fill(changes[key])))
		}
	}
	return r
}

func (r recording) fill(text []byte) []byte {
	return placeholder.ReplaceAllFunc(text, func(found []byte) []byte {
		if found[0] == '$' {
			return []byte(r.ids[found[1]-'0'])
		}
		return r.taken.Add(must(time.ParseDuration(string(found[1:])))).UTC().AppendFormat(nil, time.RFC3339)
	})
}

func (r recording) blank(key string) []byte {
	kind, name, isObject := strings.Cut(strings.TrimPrefix(key, "apply "), "/")
	switch {
	case key == "Live":
		return []byte(healthyLive)
	case !isObject:
		return []byte("{}")
	}
	namespace := r.namespace
	if slices.Contains([]string{"Namespace", "Node", "StorageClass", "BucketAccessClass"}, kind) {
		namespace = ""
	}
	return fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "metadata": {"name": %q, "namespace": %q}}`, cmp.Or(versions[kind], inspect.Nodes.APIVersion()), kind, name, namespace)
}

// examine runs doctor's checks on every cluster, and those that only status has.
func (r recording) examine(t *testing.T) (all check.Examination) {
	saved, manifests, applied := &inspect.Saved{}, &inspect.Manifests{}, false
	store, live, blocks := api.Ref{Namespace: r.namespace, Name: "garage"}, &inspect.Live{}, inspect.Blocks{}
	var kubernetes inspect.Kubernetes
	saved.Listed(schema.GroupKind{Group: api.Group, Kind: inspect.Grants.Kind})
	for key, raw := range r.world {
		var err error
		switch {
		case key == "Live":
			saved.Live, err = map[api.Ref]*inspect.Live{store: live}, json.Unmarshal(raw, live)
		case key == "LiveError":
			saved.Live = map[api.Ref]*inspect.Live{store: {Err: os.ErrDeadlineExceeded}}
		case key == "Server":
		case key == "Blocks":
			err = json.Unmarshal(raw, &blocks.ByNode)
		case key == "Kubernetes":
			err = json.Unmarshal(raw, &kubernetes)
		case strings.HasPrefix(key, "apply "):
			applied, err = true, manifests.Add(raw)
		default:
			manifests.Base, err = saved, saved.Add(raw)
		}
		if err != nil {
			t.Fatal(key, err)
		}
	}
	saved.Taken = r.taken
	source := inspect.Source(saved)
	if applied {
		source = manifests
	}
	survey := must(inspect.TakeSurvey(t.Context(), source, ""))
	survey.FromFile = r.world["Server"] == nil
	if r.world["Kubernetes"] != nil {
		survey.Kubernetes = kubernetes
	}
	if r.world["Blocks"] != nil {
		survey.Blocks[store] = blocks
	}
	for _, c := range must(survey.Subjects("")) {
		e := check.Examiner(survey)(c)
		all.Findings, all.Skipped = append(all.Findings, e.Findings...), append(all.Skipped, e.Skipped...)
	}
	if !applied {
		s := must(inspect.Read(t.Context(), saved, inspect.ListAll("", inspect.Workloads()...)...))
		for _, c := range s.Clusters() {
			all.Findings = append(all.Findings, slices.DeleteFunc(check.Run(c, check.Status()), func(f check.Finding) bool {
				return f.ID != "partial-view" && f.ID != "live-unavailable"
			})...)
		}
	}
	return all
}

func TestEveryCheckHasACaseAndANearMiss(t *testing.T) {
	var cases []findingCase
	if err := yaml.UnmarshalStrict(must(os.ReadFile("testdata/cases.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	severities := map[string]check.Severity{}
	for _, group := range check.Groups() {
		for _, c := range group.Checks {
			if _, taken := severities[c.ID]; taken || !slices.ContainsFunc(cases, func(fc findingCase) bool { return fc.ID == c.ID }) {
				t.Errorf("%s is the ID of two checks, or has no case in testdata/cases.yaml", c.ID)
			}
			severities[c.ID] = c.Severity
		}
	}
	recordings := map[string]recording{}
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			from := cmp.Or(c.From, "healthy")
			if recordings[from].world == nil {
				recordings[from] = readRecording(t, from)
			}
			outcome := func(r recording) (found []check.Finding, skipped bool) {
				e := r.examine(t)
				return slices.DeleteFunc(e.Findings, func(f check.Finding) bool { return f.ID != c.ID }),
					slices.ContainsFunc(e.Skipped, func(s check.Skip) bool { return s.ID == c.ID })
			}
			tripped := recordings[from].edit(c.Trips)
			found, _ := outcome(tripped)
			if len(found) == 0 || c.Says == "" || !strings.Contains(found[0].Message+" → "+found[0].Remedy, c.Says) ||
				found[0].Severity != cmp.Or(c.Severity, severities[c.ID]) || found[0].Remedy == "" {
				t.Errorf("want a finding that says %q, got %+v", c.Says, found)
			}
			if found, _ := outcome(tripped.edit(c.Misses)); len(found) > 0 {
				t.Errorf("the near miss gives %+v", found)
			}
			if c.Skips != nil {
				if found, skipped := outcome(tripped.edit(c.Skips)); len(found) > 0 || !skipped {
					t.Errorf("without its evidence the check must be skipped; skipped: %t, found: %+v", skipped, found)
				}
			}
		})
	}
}
