package restore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/internal/redact"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// Manifests is a List of what a restore into an empty Kubernetes cluster creates, in order.
type Manifests struct {
	render.Header
	Items []any `json:"items"`
}

// Text implements render.Result. Manifests have only structured forms.
func (*Manifests) Text(*render.Printer) {}

// Manifests returns the objects and what the user should know about them. An owner's UID is empty,
// since only the API server can give one.
func (r *Restore) Manifests(withSecrets bool) (*Manifests, []string) {
	list, redactor := &Manifests{APIVersion: "v1", Kind: "List"}, redact.New()
	for _, it := range r.items {
		if redactor.Learn(it.manifest); it.manifest != nil && !it.adoptOnly {
			list.Items = append(list.Items, it.body(nil))
		}
	}
	notes := slices.Clone(r.notes)
	for _, it := range r.items {
		if it.manifest == nil {
			notes = append(notes, fmt.Sprintf("%s is not among these, because the backup lacks it or its secret values.", it))
		}
	}
	for _, obstacle := range r.impossible {
		notes = append(notes, "A restore would refuse: "+obstacle.Message+".")
	}
	if !withSecrets {
		for i := range list.Items {
			list.Items[i] = redactor.Object(list.Items[i])
		}
		notes = append(notes, "Secret values are placeholders; --show-secrets prints the real ones.")
	}
	return list, notes
}

func (r *Restore) planFor(s *inspect.Snapshot, writes [][]procedure.Write) *procedure.Plan {
	plan := &procedure.Plan{Notes: slices.Clone(r.notes)}
	step := func(format string, stages ...stage) {
		var kinds []string
		names := map[string][]string{}
		for _, stage := range stages {
			for _, w := range writes[stage] {
				if names[w.Target.Plural] = append(names[w.Target.Plural], strings.TrimPrefix(w.Target.Namespace+"/"+w.Target.Name, "/")); !slices.Contains(kinds, w.Target.Plural) {
					kinds = append(kinds, w.Target.Plural)
				}
			}
		}
		for i, kind := range kinds {
			if kinds[i] = fmt.Sprintf("%s (%d)", kind, len(names[kind])); kind != inspect.Volumes.Plural && len(names[kind]) <= 4 {
				kinds[i] = kind + " " + strings.Join(names[kind], ", ")
			}
		}
		if len(kinds) > 0 {
			plan.Step(format, strings.Join(kinds, "; "))
		}
	}
	step("Restore %s", stageNamespaces, stageSources)
	step("Create, suspended, %s", stageStores, stageAttached)
	step("Restore %s", stageOwned, stageClaims)
	creating := len(writes[stageStores])+len(writes[stageAttached]) > 0
	if r.Empty {
		step("Create, with new identities, %s", stageNodes)
	} else {
		step("Create, pinned to their old IDs and claims, %s", stageNodes)
	}
	if creating || len(r.starts(s)) > 0 {
		plan.Step("Start the clusters and wait for their nodes")
	}
	step("Create %s", stageDependants)
	plan.Step("Verify against the backup of %s", r.file.Taken.UTC().Format(time.RFC3339))
	r.noteConsequences(s, plan, writes)
	if first := r.clusters[0]; r.Empty && creating {
		plan.Confirm = &procedure.Confirmation{Name: cmp.Or(first.Store, first).Name, Why: "starts a store that holds none of the old objects"}
	}
	return plan
}

func (r *Restore) noteConsequences(s *inspect.Snapshot, plan *procedure.Plan, writes [][]procedure.Write) {
	if slices.ContainsFunc(writes[stageOwned], func(w procedure.Write) bool { return w.Target.Resource == inspect.Volumes.Resource }) {
		plan.Note("The volumes get the reclaim policy Retain. Their disks must exist, and no other Garage may be running on them.")
	}
	var elsewhere []string
	for _, it := range r.items {
		claim := inspect.Claims.Get(s, it.Namespace, it.Name)
		if it.resource == inspect.Claims.Resource && claim != nil && it.partner != nil && !asksFor(claim, it.partner.Name, inspect.Volumes.Get(s, "", it.partner.Name)) {
			elsewhere = append(elsewhere, it.Name)
		}
	}
	if len(elsewhere) > 0 {
		plan.Note("These claims are on other volumes than in the backup, which are taken to be copies: %s.", render.Names(elsewhere))
	}
	if len(writes[stageNodes]) > 0 && !r.Empty {
		plan.Note("A node on existing claims cannot be cycled; kubectl garage replace node replaces one.")
	}
	for _, c := range r.clusters {
		if tool := inspect.GitOps(c); tool != "" {
			plan.Note("%s managed %s. Keep it paused, and add the pinned fields to its source first: --dry-run -o yaml shows them.", tool, api.RefTo(c))
		}
	}
}
