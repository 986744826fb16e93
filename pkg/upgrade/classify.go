package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// State is where an installation stands on the way to the target release.
type State string

// States.
const (
	Done       State = "done"
	NotStarted State = "not-started"   // the old operator on the old CRDs
	NeedsFix   State = "needs-crd-fix" // the target operator, on old CRDs or with broken conversion
	Mixed      State = "mixed"         // operator Pods of two releases, or CRDs ahead of the operator
	Unknown    State = "unknown"
)

// ConversionState is how the API server turns one version of a GarageCluster into another.
type ConversionState string

// Conversion states.
const (
	ConversionWorking     ConversionState = "working"
	ConversionUntried     ConversionState = "untried" // set up rightly, with no object to read
	ConversionNotNeeded   ConversionState = "not-needed"
	ConversionOff         ConversionState = "off"
	ConversionMisdirected ConversionState = "misdirected"
	ConversionUntrusted   ConversionState = "untrusted"
	ConversionNoWebhook   ConversionState = "no-webhook"
	ConversionUnreachable ConversionState = "unreachable"
	ConversionUnknown     ConversionState = "unknown"
)

// Sound reports whether every object can be read without loss.
func (c ConversionState) Sound() bool {
	return c == ConversionWorking || c == ConversionUntried || c == ConversionNotNeeded
}

// inCRD reports whether the fault lies in the CRD, not in the operator.
func (c ConversionState) inCRD() bool {
	return c == ConversionOff || c == ConversionMisdirected || c == ConversionUntrusted || c == ConversionNoWebhook
}

// Conversion judges the GarageCluster CRD's conversion, and says what that rests on.
func (in *Installation) Conversion() (ConversionState, string) {
	crd := in.CRD(clusterCRD)
	if crd == nil && in.Unread != nil {
		return ConversionUnknown, in.Unread.Error()
	}
	if crd == nil {
		return ConversionUnknown, "there is no GarageCluster CRD"
	}
	if crd.Spec.Conversion.Strategy != strategyWebhook {
		if crd.needsConversion(crd.Status.StoredVersions) {
			return ConversionOff, "the strategy is None while an older version is served or stored: objects are relabelled, not converted, and any write loses their replicas and Pod settings for good"
		}
		return ConversionNotNeeded, "only " + crd.StorageVersion() + " is in use"
	}
	client, probe := crd.Spec.Conversion.Webhook.ClientConfig, in.probe
	says := func(fragment string) bool { return probe.Err != nil && strings.Contains(probe.Err.Error(), fragment) }
	switch {
	case probe.Err == nil && probe.Count > 0 && crd.serves(v1beta1):
		return ConversionWorking, fmt.Sprintf("read %s as v1beta1 and as v1beta2", render.Count(probe.Count, "GarageCluster"))
	case len(in.Pods) > 0 && !in.servesConversion():
		return ConversionNoWebhook, "the CRD converts by webhook, and the operator serves none"
	case says(`" not found`), isPlaceholder(client), in.Webhook != nil && address(in.Webhook.Client) != address(client):
		return ConversionMisdirected, "it points to " + address(client) + ", which is not the operator's webhook"
	case says("x509:"), len(client.CABundle) == 0 && client.Service != nil:
		return ConversionUntrusted, "its caBundle is missing or did not sign the operator's certificate"
	case kube.CauseOf(probe.Err) == kube.Conversion, !in.operatorReady() && len(in.Pods) > 0:
		return ConversionUnreachable, address(client) + " does not answer"
	case probe.Err != nil:
		return ConversionUnknown, probe.Err.Error()
	case !crd.serves(v1beta1):
		return ConversionUntried, "v1beta1 is not served, so no read can try it"
	}
	return ConversionUntried, "it is set up, and there is no GarageCluster to try it on"
}

// Classify places the installation relative to the target. With no target
// manifests, the goal is an operator that the plugin can drive, on CRDs that suit it.
func (in *Installation) Classify(target *Manifests) (State, string) {
	crd, releases := in.CRD(clusterCRD), in.Releases()
	switch {
	case in.Unread != nil:
		return Unknown, in.Unread.Error()
	case len(in.Pods) == 0:
		return Unknown, "no operator Pod is running"
	case len(releases) > 1:
		return Mixed, "operator Pods of several releases are running: " + strings.Join(releases, ", ")
	}
	pod := in.Pods[0]
	running, known := pod.generation()
	isTarget := target.runs(pod)
	if !known && isTarget && target.crd(clusterCRD) != nil {
		running, known = target.crd(clusterCRD).generation(), true
	}
	switch {
	case !known:
		return Unknown, "neither its image nor its log names the operator's release: " + pod.Image
	case target.olderThan(pod):
		return Unknown, fmt.Sprintf("the manifests are older than the running operator %s; this is a rollback, not an upgrade", pod)
	case crd != nil && crd.generation() > running:
		return Mixed, fmt.Sprintf("the CRDs are ahead of the operator: they are from v%s or later, and %s is running", generations[crd.generation()].since, pod)
	case !isTarget:
		return NotStarted, fmt.Sprintf("operator %s is running, and the target is %s", pod, target)
	case crd == nil:
		return NeedsFix, fmt.Sprintf("operator %s is running, and the GarageCluster CRD is missing", pod)
	case !crd.serves(generations[running].storage):
		return NeedsFix, fmt.Sprintf("operator %s needs GarageCluster %s, which the CRD does not serve; it manages nothing, even while its Pod is Ready", pod, generations[running].storage)
	case crd.generation() < running:
		return NeedsFix, fmt.Sprintf("the GarageCluster CRD is older than operator %s, so the API server silently drops the records of its rollouts and drains", pod)
	}
	conversion, why := in.Conversion()
	switch old := in.outdated(target); {
	case conversion.inCRD():
		return NeedsFix, "conversion is broken: " + why
	case len(old) > 0:
		return NeedsFix, fmt.Sprintf("operator %s is running, and these CRDs are missing or differ from its own: %s", pod, strings.Join(old, ", "))
	case !conversion.Sound():
		return Unknown, "conversion is not working: " + why
	case !in.operatorReady():
		return Unknown, "no operator Pod is Ready"
	}
	return Done, fmt.Sprintf("operator %s is running on CRDs that suit it", pod)
}

// outdated names the kinds whose CRD is absent or differs from the target's.
func (in *Installation) outdated(target *Manifests) (plurals []string) {
	if !target.hasCRDs() {
		return slices.DeleteFunc(Plurals(), func(plural string) bool { return in.CRD(crdName(plural)) != nil })
	}
	for _, wanted := range target.CRDs {
		if live := in.CRD(wanted.Name); live == nil || !live.sameVersions(wanted) {
			plurals = append(plurals, wanted.Spec.Names.Plural)
		}
	}
	return plurals
}
