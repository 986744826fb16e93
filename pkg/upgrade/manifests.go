package upgrade

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Manifests is what an upgrade would apply. A nil *Manifests stands for none.
type Manifests struct {
	CRDs []*CRD
	// Image is the operator's, when its Deployment is among them.
	Image string

	clusters []clusterManifest
}

type clusterManifest struct {
	api.Ref
	spec jsontext.Value
}

// Add takes the JSON of one document. What is not the operator's is passed over.
func (m *Manifests) Add(document []byte) error {
	var o struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []jsontext.Value `json:"items"`
		Metadata   api.Ref          `json:"metadata"`
		Spec       jsontext.Value   `json:"spec"`
	}
	if err := json.Unmarshal(document, &o); err != nil {
		return fmt.Errorf("not a Kubernetes object: %w", err)
	}
	for _, item := range o.Items {
		if err := m.Add(item); err != nil {
			return err
		}
	}
	switch {
	case o.Kind == CRDs.Kind && strings.HasSuffix(o.Metadata.Name, "."+api.Group):
		return m.addCRD(document)
	case o.Kind == api.KindCluster && strings.HasPrefix(o.APIVersion, api.Group+"/"):
		m.clusters = append(m.clusters, clusterManifest{o.Metadata, o.Spec})
	case o.Kind == "Deployment" && bytes.Contains(document, []byte(api.OperatorName)):
		var spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		}
		if err := json.Unmarshal(o.Spec, &spec); err != nil {
			return fmt.Errorf("deployment/%s: %w", o.Metadata.Name, err)
		}
		for _, container := range spec.Template.Spec.Containers {
			switch {
			case container.Name != api.OperatorContainer || container.Image == "":
			case m.Image != "" && m.Image != container.Image:
				return fmt.Errorf("the operator is given twice, as %s and as %s", m.Image, container.Image)
			default:
				m.Image = container.Image
			}
		}
	}
	return nil
}

func (m *Manifests) addCRD(document []byte) error {
	crd := &CRD{}
	err := json.Unmarshal(document, crd)
	switch earlier := m.crd(crd.Name); {
	case err != nil:
		return fmt.Errorf("the CRD %s cannot be read: %w", crd.Name, err)
	case crd.StorageVersion() == "" || len(crd.version(crd.StorageVersion()).Schema) == 0:
		return fmt.Errorf("the CRD %s has no storage version with a schema; is the file cut short, or a patch?", crd.Name)
	case earlier == nil:
		m.CRDs = append(m.CRDs, crd)
	case !earlier.sameVersions(crd):
		return fmt.Errorf("the CRD %s is given twice, with different schemas", crd.Name)
	}
	return nil
}

// Empty returns an error when the manifests hold nothing that an upgrade is about.
func (m *Manifests) Empty() error {
	if len(m.CRDs) == 0 && len(m.clusters) == 0 && m.Image == "" {
		return errors.New("the manifests hold no CRD, no Deployment and no GarageCluster of garage-operator")
	}
	return nil
}

func (m *Manifests) hasCRDs() bool { return m != nil && len(m.CRDs) > 0 }

func (m *Manifests) crd(name string) *CRD {
	if m == nil {
		return nil
	}
	return findCRD(m.CRDs, name)
}

// crdNames are the CRDs to look at: the usual ones, and any more that the manifests have.
func (m *Manifests) crdNames() (names []string) {
	for _, plural := range Plurals() {
		names = append(names, crdName(plural))
	}
	for _, crd := range cmp.Or(m, &Manifests{}).CRDs {
		if !slices.Contains(names, crd.Name) {
			names = append(names, crd.Name)
		}
	}
	return names
}

func (m *Manifests) image() string { return cmp.Or(m, &Manifests{}).Image }

// generation is the least that the target operator has.
func (m *Manifests) generation() int {
	if release, known := ParseRelease(taggedRelease(m.image())); known {
		return releaseGeneration(release)
	}
	if crd := m.crd(clusterCRD); crd != nil {
		return crd.generation()
	}
	return currentGeneration
}

// String names the target release.
func (m *Manifests) String() string {
	return cmp.Or(taggedRelease(m.image()), m.image(), "v"+generations[m.generation()].since+" or later")
}

// runs reports whether a Pod runs the target operator.
func (m *Manifests) runs(pod Pod) bool {
	if m.image() != "" { // a mirror changes the name, and keeps the digest
		_, digest, pinned := strings.Cut(m.image(), "@")
		return m.image() == pod.Image || pinned && strings.HasSuffix(pod.Image, digest) || pod.Release != "" && pod.Release == taggedRelease(m.image())
	}
	generation, known := pod.generation()
	return known && generation >= m.generation()
}

// olderThan reports whether applying the manifests would take the Pod's operator, or its CRD, back.
func (m *Manifests) olderThan(pod Pod) bool {
	running, known := ParseRelease(pod.Release)
	target, tagged := ParseRelease(taggedRelease(m.image()))
	crd := m.crd(clusterCRD)
	return known && (tagged && target.LT(running) || crd != nil && crd.generation() < releaseGeneration(running))
}
