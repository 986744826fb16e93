package testenv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// OperatorNamespace holds the operator's Deployment, Pod and Lease in every recording.
const OperatorNamespace = "garage-operator-system"

var (
	timePattern       = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	uidPattern        = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	generationPattern = regexp.MustCompile(`"(observed|cluster|garageNode)Generation":(\d+)`)
)

// State is a recording on the server. The embedded Namespace holds its Garage objects.
type State struct {
	*Namespace
	Operator *Namespace // shared with other tests, unless loaded by LoadAlone
	Garage   *Garage    // nil unless loaded by LoadRunning

	recorded recorded
}

// company says which other tests may use the server at the same time as a state.
type company int

const (
	shared  company = iota // those with the same operator and no Nodes
	running                // those with the same operator and Nodes
	alone
)

// Load puts a recorded state, given by name ("pod-down") or by path, into a
// fresh namespace until the test ends. Status is kept, UIDs are rewritten and
// times move up to now. The server sets creation times and generations anew.
//
// The plugin finds the operator cluster-wide, so parallel tests whose
// recordings differ in its release or health take turns.
func Load(t testing.TB, recording string) *State {
	t.Helper()
	return readRecording(t, recording).load(t, shared)
}

// LoadAlone is Load with no other recording on the server, and with the
// recorded namespace's own name. Use it to test -A or to change the operator.
func LoadAlone(t testing.TB, recording string) *State {
	t.Helper()
	return readRecording(t, recording).load(t, alone)
}

func (r recorded) load(t testing.TB, with company) *State {
	t.Helper()
	s := Start(t)
	name, turn := r.namespace, s.freshName("alone")
	if with != alone {
		name, turn = s.freshName(r.namespace), fmt.Sprint(with, describeOperator(r.operator))
	}
	l := r.loader(t, name)
	state := &State{recorded: r}
	state.Operator = s.operator.take(t, turn, func() *Namespace {
		n := s.namespace(t, OperatorNamespace)
		l.put(n, r.operator)
		if with == running {
			s.kubelet.addHosts(n)
		}
		return n
	})
	state.Namespace = s.namespace(t, name)
	t.Cleanup(state.empty)
	if with == alone {
		l.put(state.Namespace, r.clusterWide)
	}
	l.put(state.Namespace, r.objects)
	return state
}

type recorded struct {
	namespace, newest              string
	objects, operator, clusterWide []*unstructured.Unstructured
	// identities turns the recorded node IDs into those of a running Garage.
	identities *strings.Replacer
}

func readRecording(t testing.TB, recording string) recorded {
	t.Helper()
	if filepath.Ext(recording) == "" {
		recording = Recording(t, recording)
	}
	text := ReadFile(t, recording)
	objects, err := decodeObjects(text)
	Must(t, err)
	// Of two GarageNodes the older may own the newer.
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(kindIndex(a.GetKind())-kindIndex(b.GetKind()), a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time))
	})
	r := recorded{identities: strings.NewReplacer(), newest: slices.Max(timePattern.FindAllString(string(text), -1))}
	for _, o := range objects {
		switch namespace := o.GetNamespace(); namespace {
		case OperatorNamespace:
			r.operator = append(r.operator, o)
		case "":
			r.clusterWide = append(r.clusterWide, o)
		case cmp.Or(r.namespace, namespace):
			r.namespace, r.objects = namespace, append(r.objects, o)
		default:
			t.Fatalf("%s holds more than one namespace besides the operator's", recording)
		}
	}
	return r
}

func (r recorded) loader(t testing.TB, namespace string) *loader {
	return &loader{
		t: t, newest: r.newest, uids: map[string]string{}, identities: r.identities,
		mention: regexp.MustCompile(`(amespace\\*":\\*")` + r.namespace + `(\\*")|(\.)` + r.namespace + `(\.svc)|([":])` + r.namespace + `(/)`),
		renamed: "${1}${3}${5}" + namespace + "${2}${4}${6}",
	}
}

// loader rewrites recorded objects as JSON text, since UIDs, times and the
// namespace also appear inside annotations and messages.
type loader struct {
	t          testing.TB
	newest     string
	shift      time.Duration
	uids       map[string]string
	identities *strings.Replacer
	mention    *regexp.Regexp
	renamed    string
}

func (l *loader) put(n *Namespace, objects []*unstructured.Unstructured) {
	l.t.Helper()
	l.shift = time.Now().Truncate(time.Second).Sub(l.parseTime(l.newest))
	running := slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "Pod" })
	made := make([]*unstructured.Unstructured, len(objects))
	for i, recorded := range objects {
		o := l.rewrite(recorded)
		for _, field := range []string{"uid", "resourceVersion", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		switch spec, _ := o.Object["spec"].(map[string]any); {
		case o.GetKind() == "Service" && spec["clusterIP"] != "None":
			delete(spec, "clusterIP")
			delete(spec, "clusterIPs")
		case o.GetKind() == "Lease" && running:
			spec["leaseDurationSeconds"] = 86400 // nothing here renews it
		}
		made[i] = n.create(o)
		l.uids[string(recorded.GetUID())] = string(made[i].GetUID())
	}
	// Status comes last, because it can name objects made after its own.
	for i, recorded := range objects {
		o := l.rewrite(recorded)
		if status, ok := o.Object["status"]; ok && o.GetKind() != "Service" {
			n.putStatus(made[i], status)
		}
		// Whoever creates a field becomes its manager, so the recorded managers need a write of their own.
		if managers := o.GetManagedFields(); len(managers) > 0 && strings.HasPrefix(o.GetAPIVersion(), garageGroup) {
			patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": managers}})
			Must(l.t, err)
			n.Patch(o.GetKind(), o.GetName(), string(patch))
		}
	}
}

func (l *loader) rewrite(recorded *unstructured.Unstructured) *unstructured.Unstructured {
	encoded, err := recorded.MarshalJSON()
	Must(l.t, err)
	text := l.mention.ReplaceAllString(l.identities.Replace(string(encoded)), l.renamed)
	text = uidPattern.ReplaceAllStringFunc(text, func(uid string) string { return cmp.Or(l.uids[uid], uid) })
	text = timePattern.ReplaceAllStringFunc(text, func(at string) string { return l.parseTime(at).Add(l.shift).Format(timeLayout) })
	// A new object is at generation 1: current stays current, and behind stays behind.
	text = generationPattern.ReplaceAllStringFunc(text, func(field string) string {
		key, value, _ := strings.Cut(field, ":")
		if seen, _ := strconv.ParseInt(value, 10, 64); key == `"observedGeneration"` && seen < recorded.GetGeneration() {
			return key + ":0"
		}
		return key + ":1"
	})
	o := &unstructured.Unstructured{}
	Must(l.t, o.UnmarshalJSON([]byte(text)))
	return o
}

const timeLayout = "2006-01-02T15:04:05"

func (l *loader) parseTime(text string) time.Time {
	at, err := time.Parse(timeLayout, text)
	Must(l.t, err)
	return at
}
