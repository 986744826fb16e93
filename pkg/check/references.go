package check

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func referenceChecks() []Check {
	const offline = " In manifests alone it is a warning."
	return []Check{
		{"cluster-missing", Error, "A node, bucket, key or Admin token refers to a GarageCluster that does not exist." + offline, clusterMissing},
		{"reference-missing", Error, "A permission names a GarageBucket or GarageKey that does not exist, or a node names such a claim." + offline, referenceMissing},
		{"secret-missing", Warning, "A cluster refers to a Secret, or a key in one, that does not exist. A running cluster carries on from the operator's copy.", secretMissing},
		{"storage-class-missing", Error, "A volume names a storage class that does not exist. Once a node has been created with it, that node can be neither corrected nor deleted.", storageClassMissing},
		{"grant-missing", Error, "A reference crosses namespaces and no GarageReferenceGrant allows it. The remedy is the narrowest grant that does." + offline, grantMissing},
		{"key-all-buckets", Warning, "A key with allBuckets reaches buckets outside its own namespace.", keyAllBuckets},
		{"alias-shared", Error, "Several GarageBuckets of one cluster ask for the same global alias.", aliasShared},
		{"dns-domain-wrong", Error, "The operator looks for Services under another DNS domain than the cluster's, so buckets and keys stay Pending.", dnsDomainWrong},
	}
}

// dependant is a bucket or a key.
type dependant struct {
	metav1.Object
	kind       *inspect.Collection
	phase      string
	conditions api.Conditions
}

func (d dependant) object() string { return d.kind.Object(d.GetName()) }

func (d dependant) says() string { return inspect.OperatorSays(d.conditions.Get(api.Ready)) }

func (d dependant) String() string {
	return "the " + strings.ToLower(strings.TrimPrefix(d.kind.Kind, "Garage")) + " " + api.RefTo(d).String()
}

func bucket(b *api.Bucket) dependant {
	return dependant{b, inspect.Buckets.Collection, b.Status.Phase, b.Status.Conditions}
}

func key(k *api.Key) dependant {
	return dependant{k, inspect.Keys.Collection, k.Status.Phase, k.Status.Conditions}
}

func (s *Subject) dependants() []dependant {
	all := make([]dependant, 0, len(s.Buckets)+len(s.Keys))
	for _, b := range s.Buckets {
		all = append(all, bucket(b))
	}
	for _, k := range s.Keys {
		all = append(all, key(k))
	}
	return all
}

// reference is from a bucket or key to another of the operator's objects.
type reference struct {
	from dependant
	kind *inspect.Collection
	to   api.Ref
}

// permissions are the references that buckets and keys make to each other.
func (s *Subject) permissions() []reference {
	s.cannotSee(inspect.Buckets.Collection, inspect.Keys.Collection)
	var all []reference
	for _, b := range s.Buckets {
		for _, p := range b.Spec.KeyPermissions {
			all = append(all, reference{bucket(b), inspect.Keys.Collection, p.KeyRef.In(b.Namespace)})
		}
	}
	for _, k := range s.Keys {
		for _, p := range k.Spec.BucketPermissions {
			if p.BucketRef != nil {
				all = append(all, reference{key(k), inspect.Buckets.Collection, p.BucketRef.In(k.Namespace)})
			} else if b := s.bucketNamed(p.BucketID, p.GlobalAlias); b != nil {
				all = append(all, reference{key(k), inspect.Buckets.Collection, api.RefTo(b)})
			}
		}
	}
	return all
}

// bucketNamed finds the cluster's GarageBucket by its ID or its alias in Garage.
func (s *Subject) bucketNamed(id, alias string) *api.Bucket {
	for _, b := range s.Buckets {
		if (id != "" && id == cmp.Or(b.Status.BucketID, b.Spec.BucketID)) || (alias != "" && alias == cmp.Or(b.Spec.GlobalAlias, b.Name)) {
			return b
		}
	}
	return nil
}

// lacks reports whether an object is known not to exist, and skips the check when that is not known.
func (s *Subject) lacks(kind *inspect.Collection, ref api.Ref) bool {
	return !s.Snapshot.Has(kind, ref) && !s.Skip(s.Survey.Unseen(kind, ref.Namespace, ref.Name))
}

func (s *Subject) reportAbsent(object, remedy, referrer, target string) {
	where := "does not exist"
	if s.Survey.Offline() {
		where = "is not in the files"
	}
	s.Report(object, remedy, "%s refers to %s, which %s", referrer, target, where)
	s.soften(s.Survey.Offline())
}

func clusterMissing(s *Subject) {
	ref, kind := api.RefTo(s), inspect.ForeignClusters.Collection
	if s.Survey.Unseen(inspect.Clusters.Collection, s.Namespace, s.Name) == nil {
		kind = inspect.Clusters.Collection
	}
	var referrers []string
	if s.StandIn() {
		for _, m := range s.Members {
			referrers = append(referrers, m.Object())
		}
		for _, d := range s.dependants() {
			referrers = append(referrers, d.object())
		}
		for _, token := range inspect.AdminTokens.In(s.Snapshot, s.Namespace) {
			if token.Spec.ClusterRef.Name == s.Name {
				referrers = append(referrers, inspect.AdminTokens.Object(token.Name))
			}
		}
	} else if s.Survey.Manifests != nil && s.Owner == nil { // in a running cluster this is store-missing
		referrers, ref = []string{s.Object()}, s.Spec.ConnectTo.ClusterRef.In(s.Namespace)
	}
	if len(referrers) > 0 && s.lacks(kind, ref) {
		s.reportAbsent(referrers[0], "correct the clusterRef, or create the cluster", render.Names(referrers), "the GarageCluster "+ref.String())
	}
}

func referenceMissing(s *Subject) {
	for _, r := range s.permissions() {
		if s.lacks(r.kind, r.to) {
			s.reportAbsent(r.from.object(), "create it, or remove the permission", r.from.String(), "the "+r.kind.Kind+" "+r.to.String())
		}
	}
	for _, in := range s.specs() {
		for _, claim := range in.Set("existingClaim") {
			if s.lacks(inspect.Claims.Collection, api.Ref{Namespace: s.Namespace, Name: claim.Value}) {
				s.reportAbsent(in.object, "restore the claim under that name; an empty metadata claim is a new identity", in.name, "the claim "+claim.Value)
			}
		}
	}
}

func secretMissing(s *Subject) {
	refs := s.fields().Secrets()
	for i, ref := range refs {
		generated := slices.ContainsFunc(inspect.AdminTokens.In(s.Snapshot, s.Namespace), func(token *api.AdminToken) bool {
			return cmp.Or(token.Spec.SecretTemplate.Name, token.Name) == ref.Name
		})
		secret, remedy := inspect.Secrets.Get(s.Snapshot, s.Namespace, ref.Name), "create it; for a running cluster, with the value that is in use"
		switch {
		case generated || slices.Index(refs, ref) < i:
		case s.lacks(inspect.Secrets.Collection, api.Ref{Namespace: s.Namespace, Name: ref.Name}):
			s.reportAbsent(s.Object(), remedy, s.Name, "the Secret "+ref.Name)
		case secret != nil && ref.Key != "" && lacksKey(secret, ref.Key):
			s.Report(s.Object(), remedy, "%s refers to the key %q of the Secret %s, which has no such key", s.Name, ref.Key, ref.Name)
		}
	}
}

// lacksKey is false of an empty Secret, which a file may have had blanked or a controller is yet to fill.
func lacksKey(secret *corev1.Secret, key string) bool {
	_, inData := secret.Data[key]
	_, inText := secret.StringData[key]
	return !inData && !inText && len(secret.Data)+len(secret.StringData) > 0
}

func storageClassMissing(s *Subject) {
	bound := map[string]bool{} // volumes that were made by hand need no class object
	for _, claim := range inspect.Claims.In(s.Snapshot, s.Namespace) {
		if claim.Status.Phase == corev1.ClaimBound && claim.Spec.StorageClassName != nil {
			bound[*claim.Spec.StorageClassName] = true
		}
	}
	for _, in := range s.specs() {
		reported := slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.ID == "pvc-pending" && f.Object == in.object })
		for _, class := range in.Set("storageClassName") {
			if !reported && !bound[class.Value] && s.lacks(inspect.StorageClasses.Collection, api.Ref{Name: class.Value}) {
				s.reportAbsent(in.object, "kubectl get storageclasses", class.Path+" of "+in.name, "the storage class "+class.Value)
			}
		}
	}
}

func keyAllBuckets(s *Subject) {
	s.cannotSee(inspect.Keys.Collection)
	s.seesAllDependants()
	for _, k := range s.Keys {
		if k.Spec.AllBuckets == nil {
			continue
		}
		if k.Namespace != s.Namespace || slices.ContainsFunc(s.Buckets, func(b *api.Bucket) bool { return b.Namespace != k.Namespace }) {
			s.Report(key(k).object(), "replace allBuckets with bucketPermissions", "%s has allBuckets: whoever reads its Secret has %s on the buckets of every namespace, present and future",
				key(k), describeRights(*k.Spec.AllBuckets))
		}
	}
}

func aliasShared(s *Subject) {
	s.cannotSee(inspect.Buckets.Collection)
	aliases := domains{}
	for _, b := range s.Buckets {
		if b.Spec.BucketID == "" || b.Spec.GlobalAlias != "" {
			aliases.add(cmp.Or(b.Spec.GlobalAlias, b.Name), api.RefTo(b).String())
		}
	}
	aliases.eachShared(func(alias string, buckets []string) {
		_, name, _ := strings.Cut(buckets[1], "/")
		s.Report(inspect.Buckets.Object(name), "give each its own spec.globalAlias", "the buckets %s all ask for the alias %s, and only one can have it", render.Names(buckets), alias)
	})
}

func dnsDomainWrong(s *Subject) {
	const remedy = "set the chart's clusterDomain, or CLUSTER_DOMAIN on the operator, to the cluster's DNS domain"
	resolves := false
	for _, d := range s.dependants() {
		ready := d.conditions.Get(api.Ready)
		_, lookup, _ := strings.Cut(ready.Message, "lookup "+s.Name+"."+s.Namespace+".svc.")
		if domain, _, _ := strings.Cut(strings.ReplaceAll(lookup, ":", " "), " "); ready.False() && api.Mentions(lookup, "no such host") {
			s.Report(operatorObject, remedy, "the operator cannot find the cluster's Service under the DNS domain %s, so %s and its like are not reconciled", domain, d)
			return
		}
		resolves = resolves || ready.True()
	}
	operator, err := s.Snapshot.OperatorSettings()
	var served []string
	if config := inspect.ConfigMaps.Get(s.Snapshot, inspect.CoreDNS.Namespace, inspect.CoreDNS.Name); config != nil {
		for line := range strings.Lines(config.Data["Corefile"]) {
			if words := strings.Fields(line); len(words) > 1 && words[0] == "kubernetes" && words[1] != "{" {
				served = append(served, words[1:]...)
			}
		}
	}
	switch {
	case resolves || (s.StandIn() && len(s.dependants()) == 0) || s.Skip(err):
	case len(served) == 0:
		s.Skip(errors.New("no bucket or key is Ready, and no CoreDNS configuration shows the DNS domain"))
	case !slices.Contains(served, operator.Domain) && !slices.Contains(served, operator.Domain+"."):
		s.Report(operatorObject, remedy, "the operator looks for Services under %s, but CoreDNS serves %s, so no bucket or key will be reconciled", operator.Domain, served[0])
	}
}
