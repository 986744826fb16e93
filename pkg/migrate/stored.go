package migrate

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
	"github.com/kubectl-garage/kubectl-garage/pkg/upgrade"
)

// StoredVersions stores every object in its kind's storage version, and then says so in the CRD.
// Nothing shows whether an object has been rewritten, so a run that was cut short rewrites them all again.
type StoredVersions struct {
	in       *upgrade.Installation
	old      []*upgrade.CRD
	listings map[string]upgrade.Listing
	// rewritten is what this run has stored, so that a failure half-way does not start it over.
	rewritten map[storedAs]bool
	kinds     Rewritten
}

type storedAs struct {
	object  types.UID
	version string
}

// Needs implements procedure.Procedure.
func (p *StoredVersions) Needs() procedure.Needs {
	rights := append(procedure.May(upgrade.CRDs.Resource, "get"), procedure.Right{Verb: "patch", Resource: upgrade.CRDs.Resource, Subresource: "status"})
	for _, plural := range upgrade.Plurals() {
		kind := inspect.GarageResource("v1beta1", plural, "")
		rights = append(rights, procedure.Right{Verb: "list", Resource: kind}, procedure.Right{Verb: "patch", Resource: kind, Subresource: "status"})
	}
	return procedure.Needs{Rights: rights, Look: func(ctx context.Context, server inspect.Server) (err error) {
		if p.in, err = upgrade.Read(ctx, server, nil); err != nil {
			return err
		}
		p.old = slices.DeleteFunc(slices.Clone(p.in.CRDs), func(crd *upgrade.CRD) bool { return len(crd.OldStoredVersions()) == 0 })
		p.listings = upgrade.ListAll(ctx, server, p.old)
		return p.in.Unread
	}}
}

// Next implements procedure.Procedure.
func (p *StoredVersions) Next(*inspect.Snapshot) procedure.Move {
	switch {
	case len(p.in.CRDs) == 0:
		return procedure.Refuse("garage-operator's CRDs are not installed")
	case len(p.old) == 0 && len(p.kinds) == 0:
		return procedure.Done("nothing to do: every kind is stored in one version only")
	case len(p.old) == 0:
		return procedure.Done("every kind is stored in one version only").Showing(p.kinds)
	}
	var found inspect.Obstacles
	if conversion, why := p.in.Conversion(); !conversion.Sound() {
		found.Add(upgrade.CheckCommand, "conversion is not working, so a rewrite could lose fields for good: %s", why)
	}
	plan := &procedure.Plan{}
	var rewrites, trims []procedure.Write
	var rewriting []storedAs
	for _, crd := range p.old {
		listing, kind, version := p.listings[crd.Name], crd.Resource(), crd.StorageVersion()
		if listing.Err != nil && len(found) == 0 {
			return procedure.Invalid(listing.Err)
		}
		counts := p.kinds.of(crd, len(listing.Objects), len(p.rewritten) == 0)
		if counts.After = len(listing.Objects); counts.After < counts.Before && listing.Err == nil {
			found.Add("find out whether someone deleted them meanwhile, then run this again", "there were %d %s before the rewrite, and now there are %d", counts.Before, kind.Plural, counts.After)
		}
		for _, o := range listing.Objects {
			if o.Hollow {
				found.Add("apply it again from its manifest", "%s in %s reads with an empty spec, which a rewrite would make permanent", kind.Object(o.Name), o.Namespace)
			}
			if target := (storedAs{o.UID, version}); !p.rewritten[target] {
				// On status, an empty patch skips admission and its defaults, and keeps the generation.
				rewrites = append(rewrites, procedure.Write{Target: kind.At(o.Namespace, o.Name).Sub("status"), What: "store the one in " + o.Namespace + " as " + version,
					Verb: "patch", ContentType: string(types.MergePatchType), Body: procedure.Fields{}})
				rewriting = append(rewriting, target)
			}
		}
		old := strings.Join(crd.OldStoredVersions(), " and ")
		plan.Step("store %s anew as %s, unchanged, and count them again", render.Count(len(listing.Objects), kind.Kind), version).
			OneWay("remove %s from the stored versions of %s", old, crd.Name)
		trims = append(trims, procedure.Patch(upgrade.CRDs.Resource, crd, "remove "+old+" from its stored versions", procedure.Set("status.storedVersions", []string{version})).Sub("status"))
	}
	if len(found) > 0 {
		return procedure.Refuse("the stored versions cannot be trimmed", found...)
	}
	if len(rewrites) == 0 {
		return procedure.Act(plan, trims...)
	}
	move := procedure.Act(plan, rewrites...)
	if p.rewritten == nil {
		p.rewritten = map[storedAs]bool{}
	}
	move.Written = func(i int) { p.rewritten[rewriting[i]] = true }
	return move
}

// Rewritten is the result of StoredVersions.
type Rewritten []*RewrittenKind

// RewrittenKind counts a kind's objects on both sides of the rewrite.
type RewrittenKind struct {
	Kind    string `json:"kind"`
	Version string `json:"version"`
	Before  int    `json:"before"`
	After   int    `json:"after"`
}

// of returns a kind's entry. Until the rewrite begins, the latest count is the one before it.
func (r *Rewritten) of(crd *upgrade.CRD, count int, notBegun bool) *RewrittenKind {
	i := slices.IndexFunc(*r, func(k *RewrittenKind) bool { return k.Kind == crd.Spec.Names.Kind })
	if i < 0 {
		i, *r = len(*r), append(*r, &RewrittenKind{Kind: crd.Spec.Names.Kind, Version: crd.StorageVersion(), Before: count})
	}
	if notBegun {
		(*r)[i].Before = count
	}
	return (*r)[i]
}

// Text implements render.Result.
func (r Rewritten) Text(p *render.Printer) {
	p.Blank()
	table := p.Table("KIND", "STORED AS", "BEFORE", "AFTER")
	for _, kind := range r {
		table.Row(kind.Kind, kind.Version, kind.Before, kind.After)
	}
	table.Flush()
}
