package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

func versionChecks() []Check {
	return []Check{
		{"garage-unsupported", Error, "Garage is older than v2.0.0 and lacks the Admin API that the operator uses.", garageUnsupported},
		{"discovery-crash", Error, "Garage v2.3.0 and v2.4.0 crash at start with Consul or Kubernetes discovery. v2.4.1 does not.", discoveryCrash},
		{"setting-ignored", Warning, "A setting needs a newer Garage, and this one ignores it silently: fjall and blocks.maxConcurrentReads need v2.1.0, " +
			"blocks.maxConcurrentWritesPerRequest v2.2.0, bucket lifecycle rules and a Consul token with api: catalog v2.3.0.", settingIgnored},
		{"garage-mixed", Warning, "Nodes run different Garage releases, and no rollout is under way.", garageMixed},
		{"kubernetes-too-old", Error, "The operator needs Kubernetes 1.25, node-local pools 1.27, native sidecars 1.29, " +
			"and volumeAttributesClassName 1.34, or 1.31 with its feature gate and beta API.", kubernetesTooOld},
		{"field-unsupported", Error, "A spec sets security.tls, publicEndpoint.externalIP, remoteClusters[].defaultCapacity, volumeClaimTemplateSpec or a remote " +
			"kubeconfig. Admission refuses such a manifest. On an existing object the field has no effect, which is a warning.", fieldUnsupported},
		{"cosi-service-account", Warning, "A COSI BucketAccessClass asks for ServiceAccount authentication, which Garage does not have.", cosiServiceAccount},
	}
}

// release is the major, minor and patch number of a version.
type release [3]int

// parseRelease reads v2.3.0 and v1.31.4-eks-1. A commit, a floating tag or a digest is no release.
func parseRelease(text string) (r release, ok bool) {
	_, err := fmt.Sscanf(text, "v%d.%d.%d", &r[0], &r[1], &r[2])
	return r, err == nil
}

func (r release) before(other release) bool { return slices.Compare(r[:], other[:]) < 0 }
func (r release) String() string            { return fmt.Sprintf("v%d.%d.%d", r[0], r[1], r[2]) }

// garageReleases lists, oldest first, the releases that run or that a spec asks for. The check is
// skipped in part when one cannot be told.
func (s *Subject) garageReleases() []release {
	var versions, wanted []string
	if s.Shape() != api.ShapeHandle {
		wanted = append(wanted, inspect.ImageTag(s.Spec.Image))
	}
	for _, m := range s.handWritten() {
		if m.Node.Spec.Image != "" {
			wanted = append(wanted, inspect.ImageTag(m.Node.Spec.Image))
		}
	}
	if s.Survey.Manifests == nil {
		versions = s.runningVersions()
	}
	if len(versions) == 0 {
		versions = wanted
	}
	if len(versions) == 0 {
		versions = []string{""}
	}
	var releases []release
	for i, version := range slices.Concat(versions, wanted) {
		if r, ok := parseRelease(version); ok {
			releases = append(releases, r)
		} else if i < len(versions) && version == "" {
			s.Skip(errors.New("neither an image tag nor a node tells the Garage release"))
		} else if i < len(versions) {
			s.Skip(fmt.Errorf("the Garage version %q is not a release number", version))
		}
	}
	slices.SortFunc(releases, func(a, b release) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(releases)
}

// runningVersions has what each member reports. A handle has only Garage's or its store's word.
func (s *Subject) runningVersions() []string {
	var versions []string
	members := s.Members
	if s.Shape() == api.ShapeHandle {
		members = s.Peers()
	}
	for _, m := range members {
		if m.Pod != nil || m.Version() != "" {
			versions = append(versions, m.Version())
		}
	}
	if live := s.Live(); len(versions) == 0 && live != nil {
		for _, n := range live.Nodes {
			versions = append(versions, n.Version)
		}
	}
	if len(versions) == 0 && s.Status.BuildInfo.Version != "" {
		return []string{s.Status.BuildInfo.Version}
	}
	return versions
}

func upgradeTo(r release) string {
	return fmt.Sprintf("set spec.image to Garage %s or later", r)
}

func garageUnsupported(s *Subject) {
	if floor, releases := (release{2, 0, 0}), s.garageReleases(); len(releases) > 0 && releases[0].before(floor) {
		s.Report(s.Object(), upgradeTo(floor), "Garage %s is not supported: the operator needs the Admin API of %s", releases[0], floor)
	}
}

const (
	consulOn     = "spec.discovery.consul.enabled"
	kubernetesOn = "spec.discovery.kubernetes.enabled"
)

func discoveryCrash(s *Subject) {
	on := slices.Concat(s.fields().Set(consulOn), s.fields().Set(kubernetesOn))
	if len(on) == 0 {
		return
	}
	for _, r := range s.garageReleases() {
		if r == (release{2, 3, 0}) || r == (release{2, 4, 0}) {
			s.Report(s.Object(), upgradeTo(release{2, 4, 1}), "Garage %s crashes at start with %s", r, on[0].Path)
		}
	}
}

func settingIgnored(s *Subject) {
	needs := func(floor release, object, what string) {
		if releases := s.garageReleases(); len(releases) > 0 && releases[0].before(floor) {
			s.Report(object, upgradeTo(floor), "Garage %s silently ignores %s", releases[0], what)
		}
	}
	fields := s.fields()
	for _, setting := range []struct {
		pattern string
		floor   release
	}{
		{"spec.database.engine=fjall", release{2, 1, 0}},
		{"spec.database.fjallBlockCacheSize", release{2, 1, 0}},
		{"spec.blocks.maxConcurrentReads", release{2, 1, 0}},
		{"spec.blocks.maxConcurrentWritesPerRequest", release{2, 2, 0}},
	} {
		if len(fields.Set(setting.pattern)) > 0 {
			needs(setting.floor, s.Object(), setting.pattern)
		}
	}
	if len(fields.Set(consulOn)) > 0 && len(fields.Set("consul.tokenSecretRef")) > 0 && len(fields.Set("consul.api=agent")) == 0 {
		needs(release{2, 3, 0}, s.Object(), "the Consul token with api: catalog")
	}
	var buckets []string
	for _, b := range s.Buckets {
		if b.Spec.Lifecycle != nil && len(b.Spec.Lifecycle.Rules) > 0 {
			buckets = append(buckets, b.Name)
		}
	}
	if len(buckets) > 0 {
		needs(release{2, 3, 0}, inspect.Buckets.Object(buckets[0]), "the lifecycle rules of "+render.Names(buckets)+", so nothing expires")
	}
}

func garageMixed(s *Subject) {
	if s.Survey.Manifests != nil || s.Status.StorageRollout != nil || s.Current(api.StorageRolloutReady).Reason == api.ReasonRollingOut {
		return
	}
	s.cannotSee(inspect.Nodes.Collection)
	running := map[string][]string{}
	for _, m := range s.Members {
		// A build that reports a commit is named by its image's tag, which only its Pod shows.
		version := m.Version()
		if _, ok := parseRelease(version); version != "" && !ok && m.Pod == nil {
			s.Skip(fmt.Errorf("the Garage version %q is not a release number", version))
		} else if version != "" {
			running[version] = append(running[version], m.Name)
		}
	}
	var parts []string
	for _, version := range slices.Sorted(maps.Keys(running)) {
		parts = append(parts, version+" on "+render.Names(running[version]))
	}
	if len(parts) > 1 {
		s.Report(s.Object(), "give every node the same image", "the nodes run different Garage versions: %s", strings.Join(parts, "; "))
	}
}

const nodeLocalPools = "spec.storage.nodeLocalPools"

func kubernetesTooOld(s *Subject) {
	server := s.Survey.Kubernetes
	have, ok := parseRelease(server.Version)
	if !ok {
		s.Skip(cmp.Or(server.Err, fmt.Errorf("the Kubernetes version %q is not a release number", server.Version)))
		return
	}
	needs := func(minor int, object, what string) {
		if have.before(release{1, minor, 0}) {
			s.Report(object, "upgrade Kubernetes", "%s needs Kubernetes 1.%d, and this is %s", what, minor, have)
		}
	}
	needs(25, s.Object(), "the operator")
	attributes := 34
	if slices.Contains(server.APIs, "storage.k8s.io/v1beta1") {
		attributes = 31
	}
	for _, feature := range []struct {
		pattern, what string
		minor         int
	}{
		{nodeLocalPools, "a node-local pool", 27},
		{"initContainers.restartPolicy=Always", "a native sidecar", 29},
		{"volumeAttributesClassName", "volumeAttributesClassName", attributes},
	} {
		s.eachSet(feature.pattern, func(in spec, _ api.Field) { needs(feature.minor, in.object, feature.what+" in "+in.name) })
	}
}

func fieldUnsupported(s *Subject) {
	for _, field := range [][2]string{
		{"spec.security.tls", "remove it; Garage's RPC is encrypted with the RPC secret"},
		{"publicEndpoint.externalIP", "use a LoadBalancer or NodePort endpoint, or network.rpcPublicAddr"},
		{"remoteClusters.defaultCapacity", "remove it; each site declares the capacity of its own nodes"},
		{"volumeClaimTemplateSpec", "use size, storageClassName and selector, or a GarageNode with existingClaim"},
		{"kubeConfigSecretRef", "reach the other cluster through connectTo.adminApiEndpoint"},
		{"external.remoteClusterRef", "remove it; external.address is enough"},
	} {
		s.eachSet(field[0], func(in spec, _ api.Field) {
			s.Report(in.object, field[1], "%s sets %s, which the operator does not support", in.name, field[0])
			s.soften(s.Survey.Manifests == nil)
		})
	}
}

func cosiServiceAccount(s *Subject) {
	if !s.Survey.Offline() {
		s.Skip(s.Survey.Unseen(inspect.AccessClasses.Collection, "", ""))
	}
	for _, class := range inspect.AccessClasses.All(s.Snapshot) {
		if class.Spec.Driver == api.Group && class.Spec.Authentication == "ServiceAccount" {
			s.Report(inspect.AccessClasses.Object(class.Name), "set spec.authenticationType: Key",
				"the COSI class %s asks for ServiceAccount authentication, so every BucketAccess that uses it is rejected", class.Name)
		}
	}
}

// WithImage returns what would be wrong with the cluster if it ran another Garage image.
func WithImage(c *inspect.Cluster, image string) []Finding {
	moved, spec := *c, *c.Cluster
	spec.Spec.Image, moved.Cluster = image, &spec
	s := &Subject{Cluster: &moved, Survey: &inspect.Survey{Snapshot: c.Snapshot, Manifests: &inspect.Manifests{}}}
	for _, s.check = range pick(versionChecks(), "garage-unsupported", "discovery-crash", "setting-ignored") {
		s.check.Find(s)
	}
	return s.Findings
}
