package check

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/quorum"
)

// Group is checks that the manual lists together.
type Group struct {
	Title  string
	Checks []Check
}

// Groups returns every check, causes before their effects.
func Groups() []Group {
	return []Group{
		{"Versions", versionChecks()},
		{"Installation", installChecks()},
		{"How things are now", Status()},
		{"Durability", slices.Concat(topologyChecks(), durabilityChecks(), storeChecks())},
		{"Buckets and keys", slices.Concat(referenceChecks(), dataChecks())},
		{"Leftovers and traps", slices.Concat(leftoverChecks(), trapChecks(), applyChecks())},
	}
}

// Manifests returns the checks that need only specs, and so work on files.
func Manifests() []Check {
	return slices.Concat(versionChecks(), installChecks(), pick(Status(), "reserved-env"), topologyChecks(), durabilityChecks(),
		referenceChecks(), pick(dataChecks(), "key-expired", "key-expiring"), trapChecks(), applyChecks())
}

// running returns the checks of a cluster that exists. Those of status come first, so that they
// find the same here as there.
func running() []Check {
	// What these two would say is in the list of skipped checks.
	status := slices.DeleteFunc(Status(), func(c Check) bool { return c.ID == "partial-view" || c.ID == "live-unavailable" })
	return slices.Concat(status, versionChecks(), installChecks(), topologyChecks(), durabilityChecks(), storeChecks(),
		referenceChecks(), dataChecks(), leftoverChecks(), trapChecks())
}

// withoutCluster keeps the checks that can judge buckets, keys and claims whose cluster is not there.
func withoutCluster(checks []Check) []Check {
	ids := []string{"bucket-failed", "key-failed", "claims-unused", "request-in-manifest", "field-unsupported", "secret-exposed", "cosi-service-account"}
	for _, c := range slices.Concat(referenceChecks(), dataChecks()) {
		ids = append(ids, c.ID)
	}
	return pick(checks, ids...)
}

func pick(checks []Check, ids ...string) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return !slices.Contains(ids, c.ID) })
}

// Skip is a check that could not run, or not in full.
type Skip struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	Reason  string `json:"reason"`
}

// Examination is what doctor makes of one cluster.
type Examination struct {
	Findings []Finding
	Skipped  []Skip
	// Passed counts the checks that ran in full and found nothing.
	Passed int
}

// Examiner returns the function that applies every fitting check to a cluster of the survey.
func Examiner(survey *inspect.Survey) func(*inspect.Cluster) Examination {
	all := running()
	if survey.Manifests != nil {
		all = Manifests()
	}
	partial, order := withoutCluster(all), map[string]int{}
	for _, group := range Groups() {
		for _, c := range group.Checks {
			order[c.ID] = len(order)
		}
	}
	return func(c *inspect.Cluster) Examination {
		s, checks, passed := &Subject{Cluster: c, Survey: survey}, all, 0
		if s.StandIn() {
			checks = partial
		}
		for _, s.check = range checks {
			before := len(s.Findings) + len(s.Skipped)
			s.check.Find(s)
			s.skipBlindStatus()
			if len(s.Findings)+len(s.Skipped) == before {
				passed++
			}
		}
		if m := survey.Manifests; m != nil && len(m.Unchecked) > 0 {
			s.Skipped = append(s.Skipped, Skip{"kind-unknown", api.RefTo(s).String(), "this plugin does not know the kind of " + render.Names(m.Unchecked)})
		}
		slices.SortStableFunc(s.Findings, func(a, b Finding) int { return order[a.ID] - order[b.ID] })
		Sort(s.Findings)
		return Examination{s.Findings, s.Skipped, passed}
	}
}

// skipBlindStatus skips a check of status that lacked its evidence. Status itself says only that its view is partial.
func (s *Subject) skipBlindStatus() {
	nodes, pods := inspect.Nodes.Collection, inspect.Pods.Collection
	switch s.check.ID {
	case "pvc-pending", "claims-unused":
		s.cannotSee(nodes, pods, inspect.Claims.Collection)
	case "pod-down", "node-disconnected", "nothing-running", "cycle-stuck", "drain-stuck", "rollout-stuck", "work-stalled":
		s.cannotSee(nodes, pods)
	case "sts-blocked", "legacy-statefulset":
		s.cannotSee(pods)
	case "claim-refused", "identity-changed", "node-missing", "node-failed", "node-no-role", "node-suspended", "drain-prepared", "source-lost":
		s.cannotSee(nodes)
	case "bucket-failed":
		s.cannotSee(inspect.Buckets.Collection)
	case "key-failed":
		s.cannotSee(inspect.Keys.Collection)
	case "quorum-lost":
		if Writes(s.Cluster) == quorum.Unknown {
			s.askedGarage()
		}
	case "storage-unreachable":
		if freshHealth(s.Cluster) == nil {
			s.askedGarage()
		}
	case "operator-down":
		if operator := s.Snapshot.Operator(); operator.State == inspect.StateUnknown {
			s.Skip(cmp.Or(s.Snapshot.Unread(inspect.OperatorPods.Collection), s.Snapshot.Unread(inspect.OperatorLeases.Collection), errors.New(operator.Why)))
		}
	}
}

// Skip records why the running check cannot do all its work, and reports whether there was a reason.
func (s *Subject) Skip(reason error) bool {
	if last := len(s.Skipped) - 1; reason != nil && (last < 0 || s.Skipped[last].ID != s.check.ID) {
		s.Skipped = append(s.Skipped, Skip{s.check.ID, api.RefTo(s).String(), reason.Error()})
	}
	return reason != nil
}

// cannotSee skips the check unless the cluster's namespace was read for these kinds. Manifests
// and a stand-in are judged on the objects that they bring.
func (s *Subject) cannotSee(kinds ...*inspect.Collection) bool {
	return s.Survey != nil && s.Survey.Manifests == nil && !s.StandIn() &&
		slices.ContainsFunc(kinds, func(kind *inspect.Collection) bool { return s.Skip(s.Survey.Unseen(kind, s.Namespace, "")) })
}

// askedGarage returns Garage's own answers, or skips the check and returns nil.
func (s *Subject) askedGarage() *inspect.Live {
	switch err := s.LiveError(); {
	case errors.Is(err, inspect.ErrNotRead):
		s.Skip(errors.New("it takes an answer from Garage itself, which was not asked"))
	case err != nil:
		s.Skip(errors.New("no answer from Garage: " + err.Error()))
	}
	return s.Live()
}

// soften makes the last finding a warning when something outside our sight may well cure it.
func (s *Subject) soften(doubtful bool) {
	if doubtful {
		s.Findings[len(s.Findings)-1].Severity = Warning
	}
}

// harden makes the last finding an error.
func (s *Subject) harden(grave bool) {
	if grave {
		s.Findings[len(s.Findings)-1].Severity = Error
	}
}
