package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func grantMissing(s *Subject) {
	references := s.permissions()
	for _, d := range s.dependants() {
		references = append(references, reference{d, inspect.Clusters.Collection, api.RefTo(s)})
	}
	for _, k := range s.Keys {
		if k.Spec.AllBuckets != nil { // admission lets it through, and then each bucket fails
			for _, b := range s.Buckets {
				references = append(references, reference{key(k), inspect.Buckets.Collection, api.RefTo(b)})
			}
		}
	}
	s.seesAllDependants()
	// One grant can serve all of one kind in a namespace, and none can be narrower than that.
	type need struct {
		from      api.GrantFrom
		namespace string
	}
	var needs []need
	denied := map[need][]reference{}
	for _, r := range references {
		if n := (need{api.GrantFrom{Kind: r.from.kind.Kind, Namespace: r.from.GetNamespace()}, r.to.Namespace}); n.from.Namespace != n.namespace && s.denies(r) {
			if denied[n] == nil {
				needs = append(needs, n)
			}
			denied[n] = append(denied[n], r)
		}
	}
	for _, n := range needs {
		grant := api.GrantSpec{From: []api.GrantFrom{n.from}}
		var referrers, targets []string
		for _, r := range denied[n] {
			if to := (api.GrantTo{Kind: r.kind.Kind, Name: r.to.Name}); !slices.Contains(grant.To, to) {
				grant.To, targets = append(grant.To, to), append(targets, r.kind.Object(to.Name))
			}
			referrers = append(referrers, r.from.object())
		}
		slices.Sort(referrers)
		s.Report(denied[n][0].from.object(), "if that is meant to be allowed: "+createGrant(n.namespace, grant), "no grant lets %s in namespace %s refer to %s in namespace %s",
			render.Names(slices.Compact(referrers)), n.from.Namespace, render.Names(targets), n.namespace)
		s.soften(s.Survey.Offline())
	}
}

// seesAllDependants skips the check in part when buckets and keys in other namespaces could not be listed.
func (s *Subject) seesAllDependants() {
	if !s.Snapshot.FromFile && !s.StandIn() {
		s.Skip(cmp.Or(s.Snapshot.Unread(inspect.Buckets.Collection), s.Snapshot.Unread(inspect.Keys.Collection)))
	}
}

// denies reports whether a reference is known to have no grant.
func (s *Subject) denies(r reference) bool {
	unknown := s.Survey.Unseen(inspect.Grants.Collection, r.to.Namespace, "")
	if s.Survey.Offline() && s.Snapshot.Has(r.kind, r.to) {
		unknown = nil // a grant belongs with what it opens
	}
	source := r.from.GetNamespace()
	namespace := cmp.Or(inspect.Namespaces.Get(s.Snapshot, "", source), &metav1.PartialObjectMetadata{})
	for _, grant := range inspect.Grants.In(s.Snapshot, r.to.Namespace) {
		for _, from := range grant.Spec.From {
			switch {
			case from.Kind != r.from.kind.Kind || !grant.Opens(api.GrantTo{Kind: r.kind.Kind, Name: r.to.Name}):
			case from.Selector != nil && namespace.Name == "":
				unknown = fmt.Errorf("the labels of the namespace %s are not known", source)
			case from.Admits(source, labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: source})):
				return false
			}
		}
	}
	return !s.Skip(unknown)
}

// createGrant is a command that adds a grant and can overwrite none.
func createGrant(namespace string, spec api.GrantSpec) string {
	type metadata struct {
		GenerateName string `json:"generateName"`
	}
	manifest, _ := json.Marshal(struct { // strings cannot fail
		render.Header
		Metadata metadata      `json:"metadata"`
		Spec     api.GrantSpec `json:"spec"`
	}{render.Header{APIVersion: inspect.Grants.APIVersion(), Kind: inspect.Grants.Kind}, metadata{"from-" + spec.From[0].Namespace + "-"}, spec})
	return render.Command("echo", string(manifest)) + " | " + render.Kubectl(namespace, "create", "-f", "-")
}
