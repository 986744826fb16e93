package quorum_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

var outageLayouts = flag.Int("outage-layouts", 2, "layouts on which processes are stopped")

// garageLayout is a layout as Garage's Admin API gives it.
type garageLayout struct {
	PartitionSize int64
	Roles         []struct {
		ID               string
		StoredPartitions *int
	}
}

// uneven deals zones and capacities to the IDs, now and then as a gateway or with a fixed zone redundancy.
func uneven(random *rand.Rand, factor int, ids []string) quorum.Layout {
	l := quorum.Layout{Factor: factor, Mode: quorum.Consistent}
	if random.IntN(3) == 0 {
		l.AtLeastZones = 1 + random.IntN(factor)
	}
	zones := 1 + random.IntN(5)
	for _, id := range ids {
		role := quorum.Role{ID: id, Zone: fmt.Sprint("zone-", random.IntN(zones))}
		if random.IntN(8) > 0 {
			role.Capacity = (1e9 + random.Int64N(9e9)) << (2 * random.IntN(3))
		}
		l.Roles = append(l.Roles, role)
	}
	return l
}

func stage(g *testenv.Garage, l quorum.Layout) {
	var changes []map[string]any
	for _, r := range l.Roles {
		change := map[string]any{"id": r.ID, "zone": r.Zone, "tags": []string{}, "capacity": nil}
		if r.Capacity > 0 {
			change["capacity"] = r.Capacity
		}
		changes = append(changes, change)
	}
	var redundancy any = "maximum"
	if l.AtLeastZones > 0 {
		redundancy = map[string]int{"atLeast": l.AtLeastZones}
	}
	g.Call("UpdateClusterLayout", map[string]any{"roles": changes, "parameters": map[string]any{"zoneRedundancy": redundancy}}, nil)
}

func TestCapacityAgreesWithGarage(t *testing.T) {
	t.Parallel()
	for _, factor := range []int{2, 3, 5} {
		t.Run(fmt.Sprint("factor ", factor), func(t *testing.T) {
			t.Parallel()
			g := testenv.StartGarageWithoutLayout(t, 1, factor)
			random := rand.New(rand.NewPCG(1, uint64(factor)))
			var ids []string
			var accepted, refused int
			for i := range 23 {
				// Layouts only grow, so each overwrites all that was staged. A revert would be one more call, and calls are slow.
				for len(ids) < factor+i*7/23 {
					ids = append(ids, fmt.Sprintf("%064x", len(ids)+1))
				}
				l := uneven(random, factor, ids)
				stage(g, l)
				var preview struct {
					Error     string
					NewLayout garageLayout
				}
				g.Call("PreviewClusterLayoutChanges", struct{}{}, &preview)
				if got, want := l.PartitionSize(), preview.NewLayout.PartitionSize; got != want {
					t.Errorf("%+v:\npartition size %d (%v), Garage has %d (%s)", l, got, l.Validate(), want, preview.Error)
				}
				if preview.Error == "" {
					accepted++
				} else {
					refused++
				}
			}
			t.Logf("Garage accepted %d layouts and refused %d", accepted, refused)
			if accepted < 15 || refused < 2 {
				t.Error("too few layouts of one sort to prove agreement")
			}
		})
	}
}

func TestOutagesAgreeWithGarage(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range *outageLayouts {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(2, uint64(seed)))
			factor := []int{3, 2, 3, 5}[seed%4]
			g := testenv.StartGarageWithoutLayout(t, 2+factor+random.IntN(3), factor)
			members := g.Nodes[1:] // the first node takes no role, so that it can stay up and report
			ids := make([]string, len(members))
			for i, node := range members {
				ids[i] = node.ID
			}
			blind := uneven(random, factor, ids)
			for blind.Validate() != nil {
				blind = uneven(random, factor, ids)
			}
			stage(g, blind)
			informed := apply(g, blind)
			awaitQuorate(t, g, len(g.Nodes))

			var down []string
			for _, i := range random.Perm(len(members)) {
				members[i].Stop()
				down = append(down, ids[i])
				quorate := awaitQuorate(t, g, len(g.Nodes)-len(down))
				for _, l := range []quorum.Layout{blind, informed} {
					answer := l.Survives(down...).Writes
					seen[fmt.Sprintf("%s/quorate=%t", answer, quorate)]++
					if answer == quorum.Yes && !quorate || answer == quorum.No && quorate || answer == quorum.Unknown {
						t.Errorf("%+v\nwith %v down: writes %s, but Garage has quorum: %t", l, down, answer, quorate)
					}
				}
				if !quorate {
					break
				}
			}
		})
	}
	t.Log(seen)
	if seen["yes/quorate=true"] == 0 || seen["no/quorate=false"] == 0 {
		t.Error("too few outages of one sort to prove agreement")
	}
}

// apply applies the staged layout and returns it with its partition counts.
func apply(g *testenv.Garage, l quorum.Layout) quorum.Layout {
	var applied struct{ Layout garageLayout }
	g.Call("ApplyClusterLayout", map[string]int{"version": 1}, &applied)
	l = l.With()
	for i := range l.Roles {
		for _, r := range applied.Layout.Roles {
			if r.ID == l.Roles[i].ID {
				l.Roles[i].Stored = r.StoredPartitions
			}
		}
	}
	return l
}

// awaitQuorate says whether every partition has a write quorum once that many nodes are connected.
func awaitQuorate(t *testing.T, g *testenv.Garage, connected int) bool {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var health struct{ ConnectedNodes, PartitionsQuorum int }
		if g.Call("GetClusterHealth", nil, &health); health.ConnectedNodes == connected {
			return health.PartitionsQuorum == quorum.Partitions
		}
		callPeers(t, g)
	}
	t.Fatalf("Garage never saw %d connected nodes", connected)
	return false
}

// callPeers has the first node write to the others, and waits for no answer. Garage misses a dead
// peer only when a write fails, and by itself writes every ten seconds.
func callPeers(t *testing.T, g *testenv.Garage) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.AdminURL+"/v2/GetNodeInfo?node=*", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+g.Token)
	if reply, err := http.DefaultClient.Do(request); err == nil {
		reply.Body.Close()
	}
}
