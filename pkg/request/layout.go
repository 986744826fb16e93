package request

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// mayWriteLayout refuses on a site that only follows the layout.
func mayWriteLayout(c *inspect.Cluster) procedure.Move {
	if found := c.Follower(); found != nil {
		return procedure.Refuse("the operator would reject it", found...)
	}
	return proceed()
}

func unchecked(plan *procedure.Plan, c *inspect.Cluster, what string) {
	plan.Unchecked = append(plan.Unchecked, fmt.Sprintf("%s: %v", what, c.LiveError()))
}

// RevertLayout discards the staged changes to the layout, whoever staged them.
func RevertLayout(target Target) *Send {
	return &Send{
		Target: target, request: onCluster(annotate.RevertLayout), value: api.True,
		review: func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
			plan.OneWay("discard every staged change to the layout of %s; what has been applied stays", c.Name)
			plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "discards what anyone, on any site, has staged"}
			switch live := c.Live(); {
			case live == nil:
				unchecked(plan, c, "what is staged")
			case !live.Layout.Staged():
				return procedure.Done("nothing to do: no layout change is staged")
			default:
				for _, change := range live.Layout.StagedRoles {
					plan.Note("Staged: %s", change)
				}
				if live.Layout.StagedParameters != nil {
					plan.Note("Staged: a new zone redundancy")
				}
			}
			return mayWriteLayout(c)
		},
		report: func(*inspect.Cluster, time.Duration) procedure.Move {
			return procedure.Done("the staged layout changes were discarded")
		},
	}
}

// SkipDeadNodes lets a layout change go on without the nodes that are down.
func SkipDeadNodes(target Target, allowMissingData bool) *Send {
	p := &Send{Target: target, request: onCluster(annotate.SkipDeadNodes), value: api.True}
	if allowMissingData {
		p.partner = api.True
	}
	p.review = func(c *inspect.Cluster, plan *procedure.Plan) procedure.Move {
		return reviewSkip(c, plan, allowMissingData)
	}
	// The operator also removes the request when Garage answers that it did nothing.
	p.report = func(c *inspect.Cluster, waited time.Duration) procedure.Move {
		live := c.Live()
		if live == nil {
			return unconfirmed(c, "the operator has sent the request, but its effect is unknown")
		}
		switch behind := skippable(c, allowMissingData); {
		case len(behind) > 0 && waited < gossipPatience:
			return awaitGossip("waiting for Garage to show that %s was skipped", render.Names(behind))
		case len(behind) > 0:
			return procedure.Fail("the layout still waits for "+render.Names(behind), inspect.Obstaclef(c.Command("layout", "--live"), "the operator removed the request, but Garage shows no change"))
		case live.History.Settled():
			return procedure.Done("layout v%d has settled without the nodes that are down", live.History.CurrentVersion)
		}
		return procedure.Done("layout v%d is acknowledged for the nodes that are down, and has yet to settle", live.History.CurrentVersion).
			Showing(FollowUp{c.Command("layout", "--live")})
	}
	return p
}

// skippable names the nodes that are down and for which Garage would move a tracker.
func skippable(c *inspect.Cluster, allowMissingData bool) (names []string) {
	live := c.Live()
	for _, id := range slices.Sorted(maps.Keys(live.History.Trackers)) {
		if t, current := live.History.Trackers[id], live.History.CurrentVersion; !live.Up(id) && (t.Ack < current || (allowMissingData && t.Sync < current)) {
			names = append(names, c.Called(id))
		}
	}
	return names
}

func reviewSkip(c *inspect.Cluster, plan *procedure.Plan, allowMissingData bool) procedure.Move {
	nodes, live := "every node that is down", c.Live()
	switch {
	case live == nil:
		unchecked(plan, c, "which nodes are down, and whether the layout waits for them")
	case len(skippable(c, allowMissingData)) > 0:
		nodes = render.Names(skippable(c, allowMissingData))
	case len(skippable(c, true)) > 0 && !live.History.Settled():
		return procedure.Done("nothing to do: the layout is already acknowledged for %s. If it does not settle, only --allow-missing-data goes further", render.Names(skippable(c, true)))
	default:
		return procedure.Done("nothing to do: the layout waits for no node that is down")
	}
	plan.OneWay("acknowledge the current layout of %s for %s", c.Name, nodes).
		Note("Garage does this for every node that is down when the request runs, on all sites. Use it only for nodes that will not come back.")
	if allowMissingData {
		plan.OneWay("mark every node as having all its data, whether it has or not")
		plan.Confirm = &procedure.Confirmation{Name: c.Name, Why: "gives up any data that has not been copied yet"}
	} else if _, stale := c.Annotations[annotate.AllowMissingData]; stale {
		plan.Step("withdraw the allow-missing-data that was left armed")
	}
	if live != nil && len(unreadyPods(c)) > 0 {
		words := []string{"layout", "skip-dead-nodes", "--version", strconv.FormatInt(live.History.CurrentVersion, 10)}
		if allowMissingData {
			words = append(words, "--allow-missing-data")
		}
		return procedure.Refuse("", inspect.Obstaclef(garageCLI(c, words...), "if %s will not come back, Garage can be told directly", nodes))
	}
	return mayWriteLayout(c)
}
