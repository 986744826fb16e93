package upgrade

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/blang/semver/v4"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// The kinds that an installation consists of, beside the operator's Pods.
var (
	CRDs = inspect.NewKind[CRD](inspect.Collection{
		Group: "apiextensions.k8s.io", Version: "v1", Plural: "customresourcedefinitions", Kind: "CustomResourceDefinition", ClusterScoped: true})
	Admissions = inspect.NewKind[admissionv1.ValidatingWebhookConfiguration](inspect.Collection{
		Group: admissionv1.GroupName, Version: "v1", Plural: "validatingwebhookconfigurations", Kind: "ValidatingWebhookConfiguration", ClusterScoped: true})
)

// Plurals names the kinds that every release since v0.4.0 has.
func Plurals() []string {
	return []string{"garageclusters", "garagenodes", "garagebuckets", "garagekeys", "garageadmintokens", "garagereferencegrants"}
}

func crdName(plural string) string { return plural + "." + api.Group }

// Resource is the CRD's kind at the version in which it is stored.
func (c *CRD) Resource() kube.Resource {
	return inspect.GarageResource(c.StorageVersion(), c.Spec.Names.Plural, c.Spec.Names.Kind)
}

// Installation is the operator as it is installed.
type Installation struct {
	// Pods leaves out those that have ended or are on their way out.
	Pods []Pod
	CRDs []*CRD
	// Webhook is nil when no admission webhook names the operator.
	Webhook *Webhook
	// Unread is why the Pods or the CRDs are not known.
	Unread error

	probe probe
}

// A probe is the outcome of reading the GarageClusters in both versions.
type probe struct {
	Count int
	Err   error
}

// Pod is one Pod of the operator.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Image     string `json:"image"`
	// Release is empty when neither the image's tag nor the log gives one.
	Release  string `json:"release,omitempty"`
	Ready    bool   `json:"ready"`
	Webhooks bool   `json:"webhooks"`
	// Watches is empty for all namespaces.
	Watches []string `json:"watches,omitempty"`
}

func (p Pod) String() string { return cmp.Or(p.Release, p.Image) }

// ParseRelease reads a version such as v0.7.5. A tag such as main is none.
func ParseRelease(tag string) (semver.Version, bool) {
	release, err := semver.Parse(strings.TrimPrefix(tag, "v"))
	return release, err == nil
}

func (p Pod) generation() (int, bool) {
	release, known := ParseRelease(p.Release)
	return releaseGeneration(release), known
}

// CRD returns one CRD by name, or nil.
func (in *Installation) CRD(name string) *CRD { return findCRD(in.CRDs, name) }

func findCRD(crds []*CRD, name string) *CRD {
	if i := slices.IndexFunc(crds, func(c *CRD) bool { return c.Name == name }); i >= 0 {
		return crds[i]
	}
	return nil
}

// Releases lists what the operator's Pods run, each once.
func (in *Installation) Releases() (releases []string) {
	for _, pod := range in.Pods {
		releases = append(releases, pod.String())
	}
	slices.Sort(releases)
	return slices.Compact(releases)
}

func (in *Installation) operatorReady() bool {
	return slices.ContainsFunc(in.Pods, func(p Pod) bool { return p.Ready })
}

func (in *Installation) servesConversion() bool {
	return slices.ContainsFunc(in.Pods, func(p Pod) bool {
		generation, known := p.generation()
		return p.Webhooks && (!known || generations[generation].storage == v1beta2)
	})
}

// Read looks at the installation, and tries conversion with real reads. The target may be nil.
func Read(ctx context.Context, source inspect.Source, target *Manifests) (*Installation, error) {
	queries := inspect.ListAll("", inspect.OperatorPods.Collection, inspect.OperatorLeases.Collection, Admissions.Collection)
	names := target.crdNames()
	for _, name := range names {
		queries = append(queries, CRDs.Named("", name))
	}
	var wave sync.WaitGroup
	probes := []Listing{{Err: errors.New("a saved state cannot show whether conversion works")}, {}}
	server, live := source.(inspect.Server)
	if live {
		for i, version := range []string{v1beta1, v1beta2} {
			wave.Go(func() {
				probes[i] = list(ctx, server, inspect.GarageResource(version, inspect.Clusters.Plural, api.KindCluster))
			})
		}
	}
	s, err := inspect.Read(ctx, source, queries...)
	if wave.Wait(); err != nil {
		return nil, err
	}
	in := &Installation{Pods: operatorPods(s), Webhook: findWebhook(s), Unread: s.Unread(inspect.OperatorPods.Collection)}
	for _, listing := range probes {
		if kube.CauseOf(listing.Err) != kube.NotServed {
			in.probe = probe{max(in.probe.Count, len(listing.Objects)), cmp.Or(in.probe.Err, listing.Err)}
		}
	}
	for _, name := range names {
		crd, err := CRDs.Fetch(s, "", name)
		if in.Unread = cmp.Or(in.Unread, err); crd != nil {
			in.CRDs = append(in.CRDs, crd)
		}
	}
	for i, pod := range in.Pods {
		if pod.Release == "" && live {
			in.Pods[i].Release = loggedRelease(ctx, server, pod)
		}
	}
	return in, nil
}

func operatorPods(s *inspect.Snapshot) (pods []Pod) {
	for _, pod := range s.Operator().Pods {
		for _, container := range pod.Spec.Containers {
			if container.Name != api.OperatorContainer || api.Deleting(pod) || inspect.PodEnded(pod) {
				continue
			}
			settings := inspect.SettingsOf(pod)
			pods = append(pods, Pod{Namespace: pod.Namespace, Name: pod.Name, Image: container.Image, Release: taggedRelease(container.Image),
				Ready: inspect.PodReady(pod), Webhooks: settings.Webhooks, Watches: settings.Namespaces})
		}
	}
	return pods
}

func taggedRelease(image string) string { return releaseName(inspect.ImageTag(image)) }

func releaseName(text string) string {
	if release, known := ParseRelease(text); known {
		return "v" + release.String()
	}
	return ""
}

func findWebhook(s *inspect.Snapshot) *Webhook {
	for _, config := range Admissions.All(s) {
		for _, hook := range config.Webhooks {
			// Policy engines list the group too, so only the operator's own paths count.
			if service := hook.ClientConfig.Service; service != nil && service.Path != nil &&
				strings.HasPrefix(*service.Path, "/validate-"+strings.ReplaceAll(api.Group, ".", "-")) {
				return &Webhook{Client: hook.ClientConfig, InjectCA: config.Annotations[annotationInjectCA], Helm: config.Labels[api.LabelManagedBy] == "Helm"}
			}
		}
	}
	return nil
}
