package request

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// newSend checks the value. The error goes with a Send that is complete but must not be run.
func newSend(target Target, request *annotate.Request, text string) (*Send, error) {
	value, err := request.Normalize(text)
	return &Send{Target: target, request: request, value: value}, err
}

// everywhere words how far a request reaches, which is further than the cluster it is sent to.
func everywhere(c *inspect.Cluster) string {
	return fmt.Sprintf("on every node in the layout of %s, other sites included", c.Name)
}

// garageCLI is the command that runs Garage's own CLI in the cluster.
func garageCLI(c *inspect.Cluster, words ...string) string {
	return c.Command("cli") + " -- " + render.Command(words...)
}

// Snapshot saves every node's metadata.
func Snapshot(target Target) *Send {
	return &Send{
		Target: target, request: onCluster(annotate.TriggerSnapshot), value: api.True, everyNode: true,
		review: func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
			plan.Step("snapshot the metadata %s", everywhere(c)).Note("Garage keeps two snapshots on each node, so this removes any before the last.")
			return proceed()
		},
		report: func(*inspect.Cluster, time.Duration) procedure.Move {
			return procedure.Done("every node has made a snapshot of its metadata")
		},
	}
}

// Repair starts one of Garage's repairs.
func Repair(target Target, repairType string) (*Send, error) {
	p, err := newSend(target, onCluster(annotate.TriggerRepair), repairType)
	if strings.EqualFold(repairType, "scrub") {
		err = fmt.Errorf("a scrub has its own command: %s", render.Plugin(target.Namespace, "scrub", "start"))
	}
	p.everyNode = true
	p.review = func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
		plan.Step("start a %s repair %s", p.value, everywhere(c))
		return proceed()
	}
	p.report = func(c *inspect.Cluster, _ time.Duration) procedure.Move {
		return procedure.Done("the %s repair was started on every node, and goes on in the background", p.value).Showing(workers(c))
	}
	return p, err
}

// Scrub starts, pauses, resumes or cancels the check of every stored block.
func Scrub(target Target, command string) (*Send, error) {
	p, err := newSend(target, onCluster(annotate.ScrubCommand), command)
	p.everyNode = true
	p.review = func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
		if plan.Step("%s the scrub %s", p.value, everywhere(c)); p.value == "pause" {
			plan.Note("A paused scrub resumes by itself after 24 hours.")
		}
		return proceed()
	}
	p.report = func(c *inspect.Cluster, _ time.Duration) procedure.Move {
		return procedure.Done("every node was told to %s its scrub; one whose scrub is in no state for that ignores it", p.value).Showing(workers(c))
	}
	return p, err
}

// FollowUp is the command that shows how work which has only been started goes on.
type FollowUp struct {
	Command string `json:"followWith"`
}

func workers(c *inspect.Cluster) FollowUp { return FollowUp{garageCLI(c, "worker", "list")} }

// Text implements render.Result.
func (f FollowUp) Text(p *render.Printer) { p.Line("  → %s", f.Command) }

// CleanupUploads deletes a bucket's unfinished multipart uploads from a certain age.
func CleanupUploads(bucket Target, olderThan string) (*Send, error) {
	age, err := annotate.Find(api.KindBucket, annotate.CleanupMPUOlderThan).Normalize(olderThan)
	return &Send{
		Target: bucket, request: annotate.Find(api.KindBucket, annotate.CleanupMPU), value: api.True, partner: age,
		review: func(_ *inspect.Cluster, plan *procedure.Plan) procedure.Move {
			plan.OneWay("delete the unfinished uploads to %s that began more than %s ago", bucket.Name, age).
				Note("An upload of that age that is still going on fails. Finished objects are not touched.")
			return proceed()
		},
		report: func(*inspect.Cluster, time.Duration) procedure.Move {
			return procedure.Done("the operator has cleaned up the uploads to %s older than %s; it reports no count", bucket.Name, age)
		},
	}, err
}

// How long news may take to reach the node that we ask, and how often it is asked meanwhile.
const (
	gossipPatience = 30 * time.Second
	gossipRecheck  = 2 * time.Second
)

func awaitGossip(format string, args ...any) procedure.Move {
	move := procedure.Wait(format, args...)
	move.Recheck, move.CarriesOn = gossipRecheck, "The request has run, and nothing is left armed."
	return move
}

// unconfirmed ends a request of which the operator reports nothing, when Garage cannot tell either.
func unconfirmed(c *inspect.Cluster, summary string) procedure.Move {
	return procedure.Fail(summary, inspect.Obstaclef(c.Command("layout", "--live"), "Garage could not be asked: %v", c.LiveError()))
}

// Connect introduces other Garage processes, given as ID@HOST:PORT, to the cluster.
func Connect(target Target, peers []string) (*Send, error) {
	p, err := newSend(target, onCluster(annotate.ConnectNodes), strings.Join(peers, ","))
	absent := func(c *inspect.Cluster) (peers []string) {
		for peer := range strings.SplitSeq(p.value, ",") {
			if id, address, _ := strings.Cut(peer, "@"); c.Live() == nil || !c.Live().Up(id) {
				peers = append(peers, api.ShortID(id)+" at "+address)
			}
		}
		return peers
	}
	p.review = func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
		if len(absent(c)) == 0 {
			return procedure.Done("nothing to do: %s is already connected to every node named", c.Name)
		}
		plan.Step("connect %s to %s", c.Name, strings.Join(absent(c), ", "))
		return proceed()
	}
	// The operator removes the request even when every connection has failed.
	p.report = func(c *inspect.Cluster, waited time.Duration) procedure.Move {
		switch absent := absent(c); {
		case c.Live() == nil:
			return unconfirmed(c, "the operator has tried to connect, but whether that worked is unknown")
		case len(absent) == 0:
			return procedure.Done("%s is connected to every node named", c.Name)
		case waited < gossipPatience:
			return awaitGossip("waiting for Garage to show %s", render.Names(absent))
		default:
			return procedure.Fail("not connected to "+render.Names(absent),
				inspect.Obstaclef(c.Command("logs", "--operator"), "the address must be reachable from the Pods, the ID exact, and the RPC secret the same"))
		}
	}
	return p, err
}
