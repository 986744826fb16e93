package upgrade

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	annotationInjectCA = "cert-manager.io/inject-ca-from"
	annotationKeep     = "helm.sh/resource-policy"
)

// Webhook is how the API server reaches the operator, as its admission webhooks
// record it. They share their Service and certificate with conversion.
type Webhook struct {
	Client   admissionv1.WebhookClientConfig
	InjectCA string
	Helm     bool
}

func address(client admissionv1.WebhookClientConfig) string {
	switch {
	case client.Service != nil:
		return "Service " + client.Service.Namespace + "/" + client.Service.Name
	case client.URL != nil:
		return *client.URL
	}
	return "no address"
}

// isPlaceholder recognises the Service in the operator's raw CRD files, which an installer is meant to replace.
func isPlaceholder(client admissionv1.WebhookClientConfig) bool {
	return client.Service != nil && client.Service.Namespace == "system" && client.Service.Name == "webhook-service"
}

// Merge returns the CRD to apply in place of wanted: the same versions and
// schemas, with a conversion block that works in this installation.
func (in *Installation) Merge(wanted *CRD) (*CRD, error) {
	merged, live := *wanted, cmp.Or(in.CRD(wanted.Name), &CRD{})
	merged.Status.StoredVersions = nil
	merged.ObjectMeta = metav1.ObjectMeta{Name: wanted.Name, ResourceVersion: live.ResourceVersion, Labels: wanted.Labels, Annotations: map[string]string{}}
	maps.Copy(merged.Annotations, wanted.Annotations)
	annotate := func(key, value string) {
		if delete(merged.Annotations, key); value != "" {
			merged.Annotations[key] = value
		}
	}
	annotate(annotationKeep, cmp.Or(wanted.Annotations[annotationKeep], live.Annotations[annotationKeep]))
	if dropped := live.dropped(wanted); len(dropped) > 0 {
		return nil, fmt.Errorf("%s may be stored as %s, which the new CRD no longer has", wanted.Spec.Names.Plural, strings.Join(dropped, " and "))
	}
	if wanted.Name != clusterCRD {
		return &merged, nil
	}

	state, _ := in.Conversion()
	byWebhook, needed := live.Spec.Conversion.Strategy == strategyWebhook, wanted.needsConversion(live.Status.StoredVersions)
	switch {
	case byWebhook && !state.inCRD():
		merged.Spec.Conversion = live.Spec.Conversion
		annotate(annotationInjectCA, live.Annotations[annotationInjectCA])
	case !needed && (wanted.Spec.Conversion.Strategy != strategyWebhook || !in.servesConversion()):
		merged.Spec.Conversion = Conversion{Strategy: strategyNone}
		annotate(annotationInjectCA, "")
	case !in.servesConversion():
		return nil, errors.New("under the new CRD an older version of GarageCluster is served or stored, and the running operator has no webhook to convert it; " +
			"run v0.5.0 or later with webhooks.enabled=true first")
	case in.Webhook == nil || in.Webhook.Client.Service == nil || len(in.Webhook.Client.CABundle) == 0:
		return nil, fmt.Errorf("conversion needs the operator's webhook Service and its CA, and no ValidatingWebhookConfiguration for %s gives both; "+
			"install the operator's webhooks and check that its certificate was issued", api.Group)
	default:
		service := *in.Webhook.Client.Service
		service.Path = new("/convert")
		merged.Spec.Conversion = Conversion{Strategy: strategyWebhook}
		merged.Spec.Conversion.Webhook.ClientConfig = admissionv1.WebhookClientConfig{Service: &service, CABundle: in.Webhook.Client.CABundle}
		merged.Spec.Conversion.Webhook.ReviewVersions = []string{"v1"}
		annotate(annotationInjectCA, in.Webhook.InjectCA)
		if in.Webhook.Helm {
			// What broke conversion may have removed this too, and without it an uninstall deletes every cluster.
			annotate(annotationKeep, "keep")
		}
	}
	return &merged, nil
}

// Changes returns the CRDs that have to be applied, in a safe order. GarageCluster
// comes last: it decides the classification, so a run that was cut short resumes.
func (in *Installation) Changes(target *Manifests) ([]*CRD, error) {
	var changes []*CRD
	for _, wanted := range target.CRDs {
		merged, err := in.Merge(wanted)
		if err != nil {
			return nil, err
		}
		live := in.CRD(wanted.Name)
		if live == nil || !live.sameVersions(merged) || wanted.Name == clusterCRD && !reflect.DeepEqual(live.Spec.Conversion, merged.Spec.Conversion) {
			changes = append(changes, merged)
		}
	}
	if i := slices.IndexFunc(changes, func(c *CRD) bool { return c.Name == clusterCRD }); i >= 0 {
		changes = slices.Concat(changes[:i], changes[i+1:], changes[i:i+1])
	}
	return changes, nil
}
