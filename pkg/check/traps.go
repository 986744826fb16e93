package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// leftoverChecks find what earlier operations have left in a running cluster.
func leftoverChecks() []Check {
	return []Check{
		{"attestation-left", Warning, "A migration's annotation is set with nothing to migrate. It would wave the next override through, or fail the cluster.", attestationLeft},
		{"auto-label-left", Warning, "A node that was handed over to Manual still has Auto's labels. Its cycle would block after the replacement has joined.", autoLabelLeft},
		{"volume-class-drift", Warning, "The spec names one storage class and the nodes' claims have another. The operator accepted the edit and changed no volume.", volumeClassDrift},
	}
}

// trapChecks find specs that admission accepts and that go wrong later.
func trapChecks() []Check {
	return []Check{
		{"claim-in-the-way", Warning, "A retained claim has the name that a new node would use, and the operator will not adopt it. It is an error when that node exists or the manifests create it.", claimInTheWay},
		{"node-needs-manual", Error, "A hand-written GarageNode belongs to a tier whose layoutPolicy is Auto, so it never starts.", nodeNeedsManual},
		{"env-value-from", Warning, "A valueFrom in spec.storage.env keeps an Auto cluster from ever becoming Ready on operator v0.7.5.", envValueFrom},
		{"gateway-name-taken", Error, "A GarageCluster named CLUSTER-gateway owns the Service that the gateway tier of CLUSTER needs. The storage cluster fails, and deleting the other deadlocks.", gatewayNameTaken},
		{"annotation-ignored", Warning, "An annotation looks like a request but does nothing: the operator has no such request, or takes only the value true.", annotationIgnored},
		{"deletion-destroys-site", Warning, "A federated site has deletionPolicy: Destroy, so deleting it leaves its roles dead in the other sites' layout.", deletionDestroysSite},
		{"deletion-reaches-store", Info, "Buckets or keys refer to an edge gateway or a handle. Deleting that object deletes them from the store.", deletionReachesStore},
		{"secret-exposed", Warning, "A secret value is in an object that is not a Secret: an imported key's, or an RPC secret that kubectl apply has remembered.", secretExposed},
	}
}

// applyChecks find what goes wrong in the act of applying manifests.
func applyChecks() []Check {
	return []Check{
		{"nodes-with-new-cluster", Error, "A new Manual cluster and its nodes are applied together. Each waits for the other for good. In manifests alone it is a warning.", nodesWithNewCluster},
		{"edge-with-new-store", Warning, "An edge gateway is applied together with its new store. It can stage its role first, and then the first layout is never applied.", edgeWithNewStore},
		{"request-in-manifest", Warning, "A manifest carries a request annotation, which fires again whenever it is applied. It is an error when the request is dangerous.", requestInManifest},
	}
}

func withdraw(o metav1.Object, object, key string) string {
	return render.Kubectl(o.GetNamespace(), "annotate", object, key+"-")
}

func attestationLeft(s *Subject) {
	overrides := s.Overrides()
	set := func(key string) bool {
		return s.Annotations[key] == api.True && s.Status.StorageRollout == nil && !s.cannotSee(inspect.Nodes.Collection, inspect.Pods.Collection)
	}
	if key := annotate.AcknowledgeLegacyConfigMigration; set(key) && len(overrides.Of(inspect.OverrideConfig)) == 0 && s.Converged() {
		s.Report(s.Object(), withdraw(s, s.Object(), key), "the configuration has been migrated, but %s is still set; the operator never removes it", key)
	}
	if key := annotate.MigrateLegacyRPCSecret; set(key) && len(overrides.Of(inspect.OverrideRPC)) == 0 && s.Spec.Network.RPCSecretRef == nil {
		s.Report(s.Object(), withdraw(s, s.Object(), key), "%s is set with nothing to migrate, which keeps the cluster Failed", key)
	}
}

func autoLabelLeft(s *Subject) {
	s.cannotSee(inspect.Nodes.Collection)
	for _, m := range s.handWritten() {
		if obstacle := m.FalselyAuto(); obstacle != nil && m.Stores() && !m.Cycling() {
			s.Report(m.Object(), obstacle.Remedy, "%s", obstacle.Message)
		}
	}
}

func volumeClassDrift(s *Subject) {
	if !s.AutoStorage() || len(s.fields().Set("storageClassName")) == 0 || s.cannotSee(inspect.Nodes.Collection, inspect.Claims.Collection) {
		return
	}
	for _, volume := range []string{"metadata", "data"} {
		want := s.fields().Value("spec.storage." + volume + ".storageClassName")
		var drifted []string
		for _, m := range s.Members {
			metadata, claims := m.Claims()
			if volume == "metadata" {
				claims = []string{metadata}
			}
			if len(claims) != 1 || want == "" || !m.Stores() || m.Backing() != inspect.Auto {
				continue
			}
			if claim := inspect.Claims.Get(s.Snapshot, s.Namespace, claims[0]); claim != nil && *cmp.Or(claim.Spec.StorageClassName, &want) != want {
				drifted = append(drifted, claim.Name)
			}
		}
		if len(drifted) > 0 {
			s.Report(s.Object(), "put the old class back in the spec, or hand the nodes over and replace each: "+s.Command("migrate", "layout-policy", "--storage-only", "--dry-run"), "the spec asks for %s volumes of class %s, but the class of %s is another", volume, want, render.Names(drifted))
		}
	}
}

// isNew reports whether applying the manifests may create an object.
func (s *Subject) isNew(kind *inspect.Collection, o metav1.Object) bool {
	return s.Survey.Manifests.JSON(kind, o) != nil && o.GetUID() == ""
}

// adopted reports whether a node has recorded this very claim as its own.
func (s *Subject) adopted(claim *corev1.PersistentVolumeClaim) bool {
	for _, m := range s.Members {
		if m.Node == nil {
			continue
		}
		for _, own := range m.Node.Status.ManagedClaims {
			if own.UID == claim.UID && own.Name == claim.Name {
				return true
			}
		}
	}
	return false
}

func claimInTheWay(s *Subject) {
	if s.Spec.Storage == nil || s.Skip(s.Survey.Unseen(inspect.Claims.Collection, s.Namespace, "")) || s.cannotSee(inspect.Nodes.Collection) {
		return
	}
	report := func(object, node string, storage *api.NodeStorage, created bool) {
		metadata, data := inspect.DeclaredClaims(node, storage)
		left := slices.DeleteFunc(append(data, metadata), func(name string) bool {
			claim := inspect.Claims.Get(s.Snapshot, s.Namespace, name)
			named := slices.ContainsFunc(storage.Volumes(), func(v api.Volume) bool { return v.ExistingClaim == name })
			return claim == nil || api.Deleting(claim) || named || s.adopted(claim)
		})
		if len(left) > 0 {
			s.Report(object, "to keep their data, name them as existingClaim in a GarageNode; to give it up: "+render.Kubectl(s.Namespace, append([]string{"delete", "pvc"}, left...)...),
				"a new %s would refuse %s, left from an earlier node, and turn every other node Failed", node, render.Names(left))
			s.harden(created)
		}
	}
	for _, m := range s.Members {
		refusing := api.Mentions(m.Condition(api.Ready).Message, api.MsgRefusingClaim) && m.Pod == nil
		if m.Node != nil && m.Node.Spec.Storage != nil && (refusing || s.isNew(inspect.Nodes.Collection, m.Node)) {
			report(m.Object(), m.Name, m.Node.Spec.Storage, true)
		}
	}
	if !s.AutoStorage() {
		return
	}
	filled := map[string]bool{}
	for _, m := range s.Members {
		if m.Node != nil {
			filled[m.Name], filled[m.Node.Labels[api.LabelAutoSlot]] = true, true
		}
	}
	for i := range min(s.Spec.Storage.Replicas, api.MaxReplicas) + 1 {
		if name := s.AutoNodeName(i); !filled[name] {
			report(s.Object(), name, &api.NodeStorage{Data: &api.Volume{}}, s.Survey.Manifests != nil && i < s.Spec.Storage.Replicas)
		}
	}
}

func nodeNeedsManual(s *Subject) {
	s.cannotSee(inspect.Nodes.Collection)
	for _, m := range s.handWritten() {
		if s.Policy(m.Tier()) == api.PolicyAuto && s.Shape() != api.ShapeHandle && metav1.GetControllerOf(m.Node) == nil {
			s.Report(m.Object(), "scale the tier instead, or hand it over for good: "+s.Command("migrate", "layout-policy"),
				"%s is hand-written, but the %s tier of %s has layoutPolicy %s, so the operator does not run it", m.Name, m.Tier(), s.Name, api.PolicyAuto)
		}
	}
}

func envValueFrom(s *Subject) {
	// An operator that has no such fault shows it by converging.
	if name := s.IndirectVariable(); name != "" && !s.Current(api.StorageTopologyReady).True() {
		s.Report(s.Object(), "use a literal value, or envFrom with a prefix", "the variable %s in spec.storage.env has a valueFrom, with which operator v0.7.5 never reports an Auto cluster Ready", name)
	}
}

func gatewayNameTaken(s *Subject) {
	if other := s.Snapshot.Cluster(api.Ref{Namespace: s.Namespace, Name: s.GatewayWorkload()}); s.Shape() == api.ShapeUnified && other != nil && other.Shape() != api.ShapeHandle {
		s.Report(s.Object(), "remove spec.gateway again, then: "+s.Command("migrate", "gateway"), "its gateway tier needs the Service %s, which the GarageCluster of that name owns", other.Name)
	}
}

// eachAnnotated calls found for the cluster, its nodes and its buckets.
func (s *Subject) eachAnnotated(found func(*inspect.Collection, metav1.Object)) {
	s.cannotSee(inspect.Nodes.Collection)
	found(inspect.Clusters.Collection, s)
	for _, m := range s.Members {
		if m.Node != nil {
			found(inspect.Nodes.Collection, m.Node)
		}
	}
	for _, b := range s.Buckets {
		found(inspect.Buckets.Collection, b)
	}
}

func annotationIgnored(s *Subject) {
	s.eachAnnotated(func(kind *inspect.Collection, o metav1.Object) {
		for _, key := range slices.Sorted(maps.Keys(o.GetAnnotations())) {
			name, ours := strings.CutPrefix(key, api.Prefix)
			if !ours {
				continue
			}
			why := map[string]string{
				"pause-reconcile":   "spec.maintenance.suspended pauses the operator",
				"scrub-tranquility": "spec.workers.scrubTranquility sets that",
				"skip-layout":       "the operator has no such request",
			}[name]
			if value := o.GetAnnotations()[key]; (key == annotate.Cycle || key == annotate.Drain) && value != api.True {
				why = "only the value true counts"
			} else if annotate.Find(kind.Kind, key) == nil && slices.ContainsFunc(annotate.Catalogue(), func(r *annotate.Request) bool { return r.Key == key }) {
				why = "a " + kind.Kind + " takes no such request"
			}
			if object := kind.Object(o.GetName()); why != "" {
				s.Report(object, withdraw(o, object, key), "the annotation %s on %s does nothing: %s", name, o.GetName(), why)
			}
		}
	})
}

func deletionDestroysSite(s *Subject) {
	if s.Spec.Storage != nil && len(s.Spec.RemoteClusters) > 0 && s.Spec.DeletionPolicy != "" && s.Spec.DeletionPolicy != api.DeletionDrain {
		s.Report(s.Object(), "set spec.deletionPolicy: "+api.DeletionDrain, "this is one site of several, and with deletionPolicy %s deleting it moves no data to the others first", s.Spec.DeletionPolicy)
	}
}

func deletionReachesStore(s *Subject) {
	if s.Spec.Storage == nil && !s.cannotSee(inspect.Buckets.Collection, inspect.Keys.Collection) && len(s.Buckets)+len(s.Keys) > 0 {
		s.Report(s.Object(), "keep it out of automatic pruning", "deleting this %s also deletes the %s and %s that refer to it from the store",
			s.Shape(), render.Count(len(s.Buckets), "bucket"), render.Count(len(s.Keys), "key"))
	}
}

func secretExposed(s *Subject) {
	s.eachSet("importKey.secretAccessKey", func(in spec, field api.Field) {
		s.Report(in.object, "use importKey.secretRef", "%s has its secret in %s, where anyone who reads the file or the object sees it", in.name, field.Path)
	})
	if len(s.Overrides().Of(inspect.OverrideRPC).InSpecs()) > 0 {
		return // it has yet to be migrated
	}
	s.eachAnnotated(func(kind *inspect.Collection, o metav1.Object) {
		applied := o.GetAnnotations()[api.AnnotationLastApplied]
		if object := kind.Object(o.GetName()); strings.Contains(applied, `"name":"`+inspect.EnvRPCSecret+`","value":`) {
			s.Report(object, "apply its manifest without that variable, or: "+withdraw(o, object, api.AnnotationLastApplied),
				"the RPC secret is still in the last-applied-configuration of %s; it yields every derived S3 key", o.GetName())
		}
	})
}

func nodesWithNewCluster(s *Subject) {
	nodes := slices.DeleteFunc(s.handWritten(), func(m *inspect.Member) bool {
		return m.Backing() == inspect.External || s.Policy(m.Tier()) == api.PolicyAuto
	})
	if len(nodes) > 0 && s.isNew(inspect.Clusters.Collection, s) {
		s.Report(s.Object(), "apply the cluster first, and the nodes once it has status.observedGeneration",
			"if %s is created together with %s, each waits for the other for good", s.Name, render.Names(names(nodes)))
		s.soften(s.Survey.Offline())
	}
}

func edgeWithNewStore(s *Subject) {
	if s.Shape() == api.ShapeEdge && s.Store != nil && s.Store != s.Cluster && s.Store.Factor() > 1 && s.isNew(inspect.Clusters.Collection, s.Store) {
		s.Report(s.Object(), "apply the gateway once "+s.Store.Name+" is Ready", "if %s is created together with its store %s, the store's first layout may never be applied", s.Name, s.Store.Name)
	}
}

func requestInManifest(s *Subject) {
	s.eachAnnotated(func(kind *inspect.Collection, o metav1.Object) {
		if len(o.GetAnnotations()) == 0 || s.Survey.Manifests.JSON(kind, o) == nil {
			return
		}
		for _, request := range annotate.Catalogue() {
			if _, set := o.GetAnnotations()[request.Key]; set && request.Kind == kind.Kind && request.Life != annotate.Token {
				s.Report(kind.Object(o.GetName()), "remove it, and when you mean it run kubectl garage "+request.Command,
					"%s carries the annotation %s, which %s, again on every apply or sync", o.GetName(), request.Name, request.Effect)
				s.harden(request.Dangerous)
			}
		}
	})
}
