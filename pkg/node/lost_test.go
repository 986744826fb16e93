package node_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/node"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

const dead, heir = "garage-storage-c", "garage-storage-c-new"

// site is the recording of a Manual cluster, kept in memory, over a real Garage with a spare node.
// The test server has no kubelet, so no command line could reach that Garage.
type site struct {
	t       *testing.T
	objects map[string][]byte
	garage  *testenv.Garage
	admin   *admin.Client
	// returned makes every node look up. Garage takes a minute to take a restarted one back.
	returned bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSite(t *testing.T) *site {
	s := &site{t: t, objects: map[string][]byte{}, garage: testenv.StartGarageWithoutLayout(t, 4, 3)}
	s.admin = admin.New(s.garage.AdminURL, s.garage.Token, http.DefaultTransport)
	var list struct{ Items []json.RawMessage }
	must(0, yaml.Unmarshal(testenv.ReadFile(t, testenv.Recording(t, "manual")), &list))
	for _, item := range list.Items {
		var o metav1.PartialObjectMetadata
		must(0, json.Unmarshal(item, &o))
		s.objects[o.Kind+"/"+o.Name] = item
		s.patch(o.Kind+"/"+o.Name, `metadata: {managedFields: null}`)
	}
	for i, letter := range "abc" {
		id := s.garage.Nodes[i].ID
		s.patch(fmt.Sprintf("GarageNode/garage-storage-%c", letter), `status: {nodeId: "`+id+`"}`)
		must(0, s.admin.Make(t.Context(), admin.StageRole(admin.Role{ID: id, Zone: fmt.Sprintf("rack-%c", letter), Capacity: 10 << 30})))
	}
	must(0, s.admin.Make(t.Context(), admin.ApplyLayout(1)))
	return s
}

func (s *site) patch(key, patch string) {
	s.objects[key] = must(jsonpatch.MergePatch(s.objects[key], must(yaml.YAMLToJSON([]byte(patch)))))
}

func (s *site) stop(index int) {
	s.garage.Nodes[index].Stop()
	s.patch(fmt.Sprintf("Pod/garage-storage-%c-0", 'a'+index), `status: {conditions: [{type: Ready, status: "False"}]}`)
	s.until(func(c *inspect.Cluster, _ procedure.Move) bool { return !c.Live().Up(s.garage.Nodes[index].ID) })
}

// next asks a new procedure each time, as if the last run had been killed.
func (s *site) next() (*inspect.Cluster, procedure.Move) {
	ctx, saved, lost := s.t.Context(), &inspect.Saved{}, &node.Lost{Old: dead}
	for _, object := range s.objects {
		must(0, saved.Add(object))
	}
	snapshot := must(inspect.Read(ctx, saved, inspect.ListAll("", lost.Needs().Reads...)...))
	c := snapshot.Clusters()[0]
	lost.Namespace = c.Namespace
	snapshot.Live[api.RefTo(c)] = &inspect.Live{Health: must(s.admin.Health(ctx)), Nodes: must(s.admin.Status(ctx)).Nodes, Layout: must(s.admin.Layout(ctx)), History: must(s.admin.History(ctx))}
	for i := range c.Live().Nodes {
		c.Live().Nodes[i].Up = c.Live().Nodes[i].Up || s.returned
	}
	must(0, lost.Needs().Probe(ctx, c, s.admin))
	return c, lost.Next(snapshot)
}

func (s *site) until(done func(*inspect.Cluster, procedure.Move) bool) {
	s.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if c, move := s.next(); done(c, move) {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("stuck at %s: %s", move.State, move.Summary)
		}
	}
}

func (s *site) write(move procedure.Move) {
	for _, w := range move.Writes {
		key := w.Target.Kind + "/" + w.Target.Name
		switch change, forGarage := w.Body.(admin.Change); {
		case forGarage:
			must(0, s.admin.Make(s.t.Context(), change))
		case w.Verb == "create":
			s.objects[key] = must(json.Marshal(w.Body))
		case w.Verb == "patch":
			s.patch(key, string(must(json.Marshal(w.Body))))
		default:
			delete(s.objects, key)
		}
	}
}

// operate does the operator's part: it consents to a deletion, and starts and observes the new node.
func (s *site) operate(c *inspect.Cluster) {
	old, successor, id := c.Member(dead), c.Member(heir), s.garage.Nodes[3].ID
	switch {
	case old != nil && old.ID() == "" && old.Pod == nil && old.Requested(annotate.Drain):
		s.patch("GarageNode/"+dead, `status: {conditions: [{type: DrainPrepared, status: "True", reason: PreparedNotInLayout, observedGeneration: 99}]}`)
	case old == nil && successor.Pod == nil:
		s.objects["Pod/"+heir+"-0"] = s.objects["Pod/garage-storage-a-0"]
		s.patch("Pod/"+heir+"-0", `metadata: {name: `+heir+`-0, uid: new, labels: {`+api.LabelNode+`: `+heir+`}}`)
		s.patch("GarageNode/"+heir, `status: {nodeId: "`+id+`"}`)
	case old == nil && c.Live().Role(id) != nil && c.Live().History.Settled():
		s.patch("GarageNode/"+heir, `status: {connected: true, inLayout: true, observedPodUid: new}`)
	}
}

func (s *site) ends(state procedure.State, fragment string) procedure.Move {
	s.t.Helper()
	_, move := s.next()
	if said := fmt.Sprint(move.Summary, move.Obstacles); move.State != state || !strings.Contains(said, fragment) {
		s.t.Fatalf("want %s with %q, got %s: %s", state, fragment, move.State, said)
	}
	return move
}

func TestLostNodeAgainstGarage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.until(func(c *inspect.Cluster, _ procedure.Move) bool { return c.Live().Health.Full() })
	s.ends(procedure.StateRefused, "so it is not lost")

	s.stop(2)
	s.patch("GarageNode/"+dead, `spec: {nodeId: pinned}`)
	s.ends(procedure.StateRefused, "spec.nodeId pins")
	s.patch("GarageNode/"+dead, `spec: {nodeId: null}`)
	s.patch("Pod/"+dead+"-0", `status: {conditions: [{type: Ready, status: "True"}]}`)
	s.ends(procedure.StateRefused, "may be a network fault")
	s.stop(2)
	s.patch("Pod/garage-storage-b-0", `status: {conditions: [{type: Ready, status: "False"}]}`)
	s.ends(procedure.StateRefused, "garage-storage-b is down too")
	s.patch("Pod/garage-storage-b-0", `status: {conditions: [{type: Ready, status: "True"}]}`)
	must(0, s.admin.Make(t.Context(), admin.StageRemoval(s.garage.Nodes[1].ID)))
	s.ends(procedure.StateRefused, "someone has staged")
	must(0, s.admin.Make(t.Context(), admin.RevertLayout()))

	// The node returns after its removal has been staged, and before anything is deleted.
	s.until(func(c *inspect.Cluster, move procedure.Move) bool {
		if move.Plan.Confirm == nil {
			t.Fatal("the name does not have to be typed")
		}
		if !c.Member(dead).Requested(annotate.Drain) {
			s.write(move)
		}
		return c.Member(dead).Requested(annotate.Drain)
	})
	s.returned = true
	s.write(s.ends(procedure.StateFailed, "not lost after all"))
	if c, _ := s.next(); c.Live().Layout.Staged() || c.Member(dead).Draining() {
		t.Fatal("the first steps were not taken back")
	}

	// This time the replacement already exists.
	s.returned = false
	s.until(func(c *inspect.Cluster, move procedure.Move) bool {
		if move.State != procedure.StateAct && move.State != procedure.StateWait && move.State != procedure.StateDone {
			t.Fatalf("%s: %s %v", move.State, move.Summary, move.Obstacles)
		}
		s.operate(c)
		s.write(move)
		return move.State == procedure.StateDone
	})
	c, _ := s.next()
	live, copying := c.Live(), must(s.admin.Copying(t.Context()))
	if !live.Health.Full() || live.Layout.Version != 2 || live.Role(s.garage.Nodes[2].ID) != nil || !live.History.Settled() || !copying[s.garage.Nodes[3].ID].Repaired {
		t.Errorf("want one new, settled layout version and a repair; got %+v, %+v, %+v", live.Layout, live.History, copying)
	}
	if strings.Contains(fmt.Sprint(c.Annotations), api.PluginPrefix) {
		t.Errorf("an annotation of ours is left: %v", c.Annotations)
	}
}
