package node

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// Identity is a node and its Garage ID.
type Identity struct {
	Name string `json:"name"`
	// ID is empty when it was not recorded before the node went.
	ID string `json:"id,omitempty"`
}

func identityOf(m *inspect.Member) Identity { return Identity{m.Name, m.ID()} }

// predecessor is what has to be remembered of a node that is about to go.
type predecessor struct {
	Identity
	UID types.UID `json:"uid"`
	// ExistingClaims are the user's own, which carry no label that ties them to the node.
	ExistingClaims []string `json:"existingClaims,omitempty"`
}

func predecessorOf(m *inspect.Member) predecessor {
	old := predecessor{Identity: identityOf(m), UID: m.Node.UID}
	for _, v := range m.Node.Spec.Storage.Volumes() {
		if v.ExistingClaim != "" {
			old.ExistingClaims = append(old.ExistingClaims, v.ExistingClaim)
		}
	}
	return old
}

// named is a node that is gone and of which no record was kept.
func named(name string) predecessor { return predecessor{Name: name} }

// leftClaims names the claims that the node has left behind.
func (old predecessor) leftClaims(c *inspect.Cluster) []string {
	names := []string{}
	used, unused := c.Claims()
	for _, claim := range inspect.Claims.In(c.Snapshot, c.Namespace) {
		labelled := claim.Labels[api.LabelNode] == old.Name && slices.Contains(unused, claim)
		if labelled || (slices.Contains(old.ExistingClaims, claim.Name) && !slices.Contains(used, claim)) {
			names = append(names, claim.Name)
		}
	}
	return names
}

// removed is a node that is gone.
type removed struct {
	Identity
	ClaimsLeft []string `json:"claimsLeft"`

	namespace string
}

func (r *removed) Text(p *render.Printer) { printClaimsLeft(p, r.namespace, r.ClaimsLeft) }

func printClaimsLeft(p *render.Printer, namespace string, claims []string) {
	if len(claims) > 0 {
		p.Item(render.Faint("i"), "Left behind and unused: "+render.Names(claims)+". Once you no longer need their data:",
			render.Kubectl(namespace, append([]string{"delete", "pvc"}, claims...)...))
	}
}

// Replaced is the result of putting one node in another's place.
type Replaced struct {
	Old        Identity `json:"old"`
	New        Identity `json:"new"`
	ClaimsLeft []string `json:"claimsLeft"`
	GitEdit    string   `json:"gitEdit,omitempty"`

	namespace string
}

// replacement is the result once old has gone. The edit is empty when the cluster generates the node.
func replacement(old predecessor, successor *inspect.Member, edit string) *Replaced {
	c := successor.Cluster
	return &Replaced{Old: old.Identity, New: identityOf(successor), ClaimsLeft: old.leftClaims(c), GitEdit: edit, namespace: c.Namespace}
}

// Text implements render.Result.
func (r *Replaced) Text(p *render.Printer) {
	p.Blank()
	table := p.Table("WHICH", "NODE", "ID")
	table.Row("old", r.Old.Name, cmp.Or(r.Old.ID, render.Unknown))
	table.Row("new", r.New.Name, r.New.ID)
	table.Flush()
	p.Blank()
	printClaimsLeft(p, r.namespace, r.ClaimsLeft)
	if r.GitEdit != "" {
		p.Item(render.Warn("!"), "In Git, "+r.GitEdit+".")
	} else {
		p.Item(render.Faint("i"), "Nothing to edit in Git: the cluster generates this node.")
	}
}
