package upgrade

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

const (
	operatorService = `{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: op, name: hook, path: /convert}}}}`
	placeholder     = `{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: system, name: webhook-service, path: /convert}}}}`
	noConversion    = `{strategy: None}`
)

// release is a release's manifests, reduced to what tells releases apart.
func release(t *testing.T, tag, conversion string, serveV1beta1 bool) *Manifests {
	t.Helper()
	schema := func(status string) string {
		return `schema: {openAPIV3Schema: {properties: {status: {properties: {` + status + `}}}}}`
	}
	versions := fmt.Sprintf(`{name: v1beta1, served: %t, storage: false, %s}, {name: v1beta2, served: true, storage: true, %s}`, serveV1beta1, schema(""),
		schema(map[string]string{"v0.6.29": "factorMigration: {}", "v0.7.5": "factorMigration: {}, storageRollout: {}, autoModePvcHandoffs: {}"}[tag]))
	if tag == "v0.4.10" {
		versions = `{name: v1beta1, served: true, storage: true, ` + schema("") + `}`
	}
	m := &Manifests{}
	if err := input.Documents(fmt.Appendf(nil, `kind: CustomResourceDefinition
metadata: {name: %s}
spec: {names: {kind: GarageCluster, plural: garageclusters}, conversion: %s, versions: [%s]}
---
{kind: Deployment, metadata: {name: op}, spec: {template: {spec: {containers: [{name: manager, image: "garage-operator:%s"}]}}}}`, clusterCRD, conversion, versions, tag), m.Add); err != nil {
		t.Fatal(err)
	}
	return m
}

func installed(t *testing.T, operator, crds, conversion string, changes ...func(*Installation)) *Installation {
	in := &Installation{CRDs: release(t, crds, conversion, true).CRDs, probe: probe{Count: 1},
		Pods:    []Pod{{Release: operator, Ready: true, Webhooks: true}},
		Webhook: &Webhook{InjectCA: "op/cert", Helm: true, Client: admissionv1.WebhookClientConfig{CABundle: []byte("ca"), Service: &admissionv1.ServiceReference{Namespace: "op", Name: "hook"}}}}
	crd := in.CRDs[0]
	if crd.Status.StoredVersions = []string{crd.StorageVersion()}; conversion == operatorService {
		crd.Spec.Conversion.Webhook.ClientConfig.CABundle, crd.Annotations = []byte("ca"), map[string]string{annotationInjectCA: "op/cert", annotationKeep: "keep"}
	}
	for _, change := range changes {
		change(in)
	}
	return in
}

func failing(cause string) func(*Installation) {
	return func(in *Installation) {
		in.probe = probe{Err: &kube.Error{Cause: kube.Conversion, Message: "conversion webhook for garage.rajsingh.info/v1beta2, Kind=GarageCluster failed: " + cause}}
	}
}

func TestEveryStateIsNamedAndRepairedWhereItCanBe(t *testing.T) {
	noCA := func(in *Installation) { in.CRDs[0].Spec.Conversion.Webhook.ClientConfig.CABundle = nil }
	noWebhooks := func(in *Installation) { in.Pods[0].Webhooks, in.Webhook = false, nil }
	noObjects := func(in *Installation) { in.probe = probe{} }
	oldStored := func(in *Installation) { in.CRDs[0].Status.StoredVersions = []string{v1beta1, v1beta2} }
	for name, test := range map[string]struct {
		in         *Installation
		state      State
		conversion ConversionState
		// refusal is part of the reason why no CRD can be applied.
		refusal string
	}{
		"done":               {installed(t, "v0.7.5", "v0.7.5", operatorService), Done, ConversionWorking, ""},
		"nothing to probe":   {installed(t, "v0.7.5", "v0.7.5", operatorService, noObjects), Done, ConversionUntried, ""},
		"not started":        {installed(t, "v0.5.11", "v0.5.11", operatorService), NotStarted, ConversionWorking, ""},
		"older schema":       {installed(t, "v0.7.5", "v0.6.29", operatorService), NeedsFix, ConversionWorking, ""},
		"v1beta2 not served": {installed(t, "v0.7.5", "v0.4.10", noConversion), NeedsFix, ConversionNotNeeded, ""},
		"placeholder":        {installed(t, "v0.7.5", "v0.7.5", placeholder, failing(`service "webhook-service" not found`)), NeedsFix, ConversionMisdirected, ""},
		"placeholder, empty": {installed(t, "v0.7.5", "v0.7.5", placeholder, noObjects), NeedsFix, ConversionMisdirected, ""},
		"no CA":              {installed(t, "v0.7.5", "v0.7.5", operatorService, noCA, failing("x509: certificate signed by unknown authority")), NeedsFix, ConversionUntrusted, ""},
		"strategy None":      {installed(t, "v0.7.5", "v0.7.5", noConversion, oldStored), NeedsFix, ConversionOff, ""},
		"webhooks off":       {installed(t, "v0.7.5", "v0.7.5", operatorService, noWebhooks, failing("connection refused")), NeedsFix, ConversionNoWebhook, "webhooks.enabled"},
		"operator down":      {installed(t, "v0.7.5", "v0.7.5", operatorService, failing("connection refused")), Unknown, ConversionUnreachable, ""},
		"CRDs ahead":         {installed(t, "v0.6.29", "v0.7.5", operatorService), Mixed, ConversionWorking, ""},
		"v0.4 on new CRDs":   {installed(t, "v0.4.10", "v0.7.5", operatorService, failing("404")), Mixed, ConversionNoWebhook, "v0.5.0 or later"},
		"two releases":       {installed(t, "v0.7.5", "v0.6.29", operatorService, func(in *Installation) { in.Pods = append(in.Pods, Pod{Release: "v0.6.29"}) }), Mixed, ConversionWorking, ""},
		"no release":         {installed(t, "", "v0.7.5", operatorService), Unknown, ConversionWorking, ""},
		"older manifests":    {installed(t, "v0.8.2", "v0.7.5", operatorService), Unknown, ConversionWorking, ""},
		"forbidden":          {installed(t, "v0.7.5", "v0.7.5", operatorService, func(in *Installation) { in.Unread = errors.New("forbidden") }), Unknown, ConversionWorking, ""},
		"a dropped version": {installed(t, "v0.7.5", "v0.6.29", operatorService, func(in *Installation) { in.CRDs[0].Status.StoredVersions = []string{v1alpha1} }),
			NeedsFix, ConversionWorking, "stored as v1alpha1"},
	} {
		// Whatever the manifests say about conversion, the outcome must be the installation's own webhook.
		for _, theirs := range []string{operatorService, placeholder, noConversion} {
			target := release(t, "v0.7.5", theirs, true)
			state, why := test.in.Classify(target)
			if conversion, _ := test.in.Conversion(); state != test.state || conversion != test.conversion {
				t.Errorf("%s: %s with conversion %s: %s", name, state, conversion, why)
			}
			merged, err := test.in.Merge(target.CRDs[0])
			if err != nil || test.refusal != "" {
				if err == nil || test.refusal == "" || !strings.Contains(err.Error(), test.refusal) {
					t.Errorf("%s: want the refusal %q, got %v", name, test.refusal, err)
				}
				continue
			}
			client := merged.Spec.Conversion.Webhook.ClientConfig
			if address(client) != "Service op/hook" || *client.Service.Path != "/convert" || string(client.CABundle) != "ca" ||
				merged.Annotations[annotationInjectCA] != "op/cert" || merged.Annotations[annotationKeep] != "keep" {
				t.Errorf("%s: merged into %+v with %v", name, merged.Spec.Conversion, merged.Annotations)
			}
			if changes, _ := test.in.Changes(target); (len(changes) == 0) != (test.in.CRDs[0].sameVersions(merged) && !test.conversion.inCRD()) {
				t.Errorf("%s: %d changes", name, len(changes))
			}
		}
	}
}

func TestAnImageNamedByDigestIsJudgedByItsLogOrByTheManifests(t *testing.T) {
	const image = "garage-operator@sha256:aaaa"
	for name, test := range map[string]struct {
		log, crds, target string
		state             State
	}{
		"a console log":        {"INFO\tsetup\tgarage-operator starting\t" + `{"version": "v0.7.5", "commit": "abc"}`, "v0.7.5", "garage-operator:v0.7.5", Done},
		"a JSON log":           {`{"msg":"garage-operator starting","version":"0.6.29"}`, "v0.6.29", "garage-operator:v0.7.5", NotStarted},
		"a build of main":      {`{"msg":"garage-operator starting","version":"dev"}`, "v0.7.5", "garage-operator:v0.7.5", Unknown},
		"the digest, mirrored": {"", "v0.7.5", "mirror:5000/" + image, Done},
		"the digest, old CRDs": {"", "v0.6.29", image, NeedsFix},
		"a tag and the digest": {"", "v0.7.5", "garage-operator:v0.7.5@sha256:aaaa", Done},
		"another digest":       {"", "v0.7.5", "garage-operator@sha256:bbbb", Unknown},
	} {
		in, target := installed(t, announcedRelease(test.log), test.crds, operatorService), release(t, "v0.7.5", operatorService, true)
		in.Pods[0].Image, target.Image = image, test.target
		if state, why := in.Classify(target); state != test.state {
			t.Errorf("%s: %s: %s", name, state, why)
		}
	}
}

func TestConversionGoesOffOnlyWhenNothingOldIsServedOrStored(t *testing.T) {
	in := installed(t, "v0.7.5", "v0.7.5", operatorService, failing("connection refused"), func(in *Installation) { in.Pods[0].Webhooks = false })
	target := release(t, "v0.7.5", noConversion, false).CRDs[0]
	if merged, err := in.Merge(target); err != nil || merged.Spec.Conversion.Strategy != strategyNone || merged.Annotations[annotationInjectCA] != "" {
		t.Errorf("with only v1beta2 stored: %+v, %v", merged, err)
	}
	in.CRDs[0].Status.StoredVersions = []string{v1beta1, v1beta2}
	if merged, err := in.Merge(target); err == nil {
		t.Errorf("with v1beta1 stored: %+v", merged.Spec.Conversion)
	}
}

func TestOwnersAreJudgedByTheirOwnStatus(t *testing.T) {
	for status, want := range map[string]bool{
		`{"sync": {"status": "Synced"}, "health": {"status": "Healthy"}}`:                true,
		`{"sync": {"status": "OutOfSync"}, "health": {"status": "Healthy"}}`:             false,
		`{"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 2}]}`: true,
		`{"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}`: false,
	} {
		var owner Owner
		if err := owner.judge([]byte(`{"metadata": {"generation": 2}, "status": ` + status + `}`)); err != nil || *owner.Converged != want {
			t.Errorf("%s: %s, %v", status, owner, err)
		}
	}
}
