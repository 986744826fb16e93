package testenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	garageGroup = "garage.rajsingh.info"
	// OperatorRelease is the release whose CRDs are installed when the shared folder has them.
	OperatorRelease = "v0.7.5"
)

const minimalCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
  - name: %[4]s
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {status: {}, %[5]s}
`

const clusterScale = `scale: {specReplicasPath: .spec.storage.replicas, statusReplicasPath: .status.scaleReplicas, labelSelectorPath: .status.scaleSelector}`

func (s *Server) installCRDs(ctx context.Context) error {
	crds, err := operatorCRDs()
	if errors.Is(err, fs.ErrNotExist) {
		crds, err = minimalCRDs()
	}
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if _, err := s.Client.Resource(resourceOf(crd.GetKind())).Create(ctx, crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return s.apiserver.await(func() error {
		for _, kind := range garageKinds() {
			if _, err := s.Client.Resource(resourceOf(kind)).List(ctx, metav1.ListOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

func minimalCRDs() ([]*unstructured.Unstructured, error) {
	var documents []string
	for _, kind := range garageKinds() {
		resource, scale := resourceOf(kind), ""
		if kind == "GarageCluster" {
			scale = clusterScale
		}
		documents = append(documents, fmt.Sprintf(minimalCRD, resource.Resource, resource.Group, kind, resource.Version, scale))
	}
	return decodeObjects([]byte(strings.Join(documents, "---")))
}

// operatorCRDs serves each kind at its storage version only, because no conversion webhook runs here.
func operatorCRDs() ([]*unstructured.Unstructured, error) {
	manifest, err := os.ReadFile(Shared("operator", OperatorRelease+".yaml"))
	if err != nil {
		return nil, err
	}
	objects, err := decodeObjects(manifest)
	crds := slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() != "CustomResourceDefinition" })
	for _, crd := range crds {
		spec := crd.Object["spec"].(map[string]any)
		delete(spec, "conversion")
		spec["versions"] = slices.DeleteFunc(spec["versions"].([]any), func(version any) bool {
			return version.(map[string]any)["storage"] != true
		})
	}
	return crds, err
}
