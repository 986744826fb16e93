// Package upgrade judges an operator installation (Pods, CRDs, conversion and
// stored versions) and works out how to bring its CRDs up to date safely.
package upgrade

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"reflect"
	"slices"

	"github.com/blang/semver/v4"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

const (
	clusterCRD = "garageclusters." + api.Group
	v1alpha1   = "v1alpha1"
	v1beta1    = "v1beta1"
	v1beta2    = "v1beta2"

	strategyWebhook = "Webhook"
	strategyNone    = "None"
)

// CRD is the part of a CustomResourceDefinition that an upgrade depends on.
// The rest of its spec is carried along unread.
type CRD struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group string `json:"group"`
		Names struct {
			Kind   string         `json:"kind"`
			Plural string         `json:"plural"`
			Rest   jsontext.Value `json:",embed"`
		} `json:"names"`
		Versions   []CRDVersion   `json:"versions"`
		Conversion Conversion     `json:"conversion,omitzero"`
		Rest       jsontext.Value `json:",embed"`
	} `json:"spec"`
	Status struct {
		StoredVersions []string `json:"storedVersions"`
	} `json:"status,omitzero"`
}

// CRDVersion is one API version of a kind.
type CRDVersion struct {
	Name    string         `json:"name"`
	Served  bool           `json:"served"`
	Storage bool           `json:"storage"`
	Schema  jsontext.Value `json:"schema,omitzero"`
	Rest    jsontext.Value `json:",embed"`
}

// Conversion is a CRD's spec.conversion.
type Conversion struct {
	Strategy string `json:"strategy"`
	Webhook  struct {
		ClientConfig   admissionv1.WebhookClientConfig `json:"clientConfig"`
		ReviewVersions []string                        `json:"conversionReviewVersions"`
	} `json:"webhook,omitzero"`
}

// StorageVersion is the version in which objects are written.
func (c *CRD) StorageVersion() string {
	for _, v := range c.Spec.Versions {
		if v.Storage {
			return v.Name
		}
	}
	return ""
}

// OldStoredVersions lists the other versions in which objects may still be stored.
func (c *CRD) OldStoredVersions() []string {
	return slices.DeleteFunc(slices.Clone(c.Status.StoredVersions), func(v string) bool { return v == c.StorageVersion() })
}

func (c *CRD) version(name string) *CRDVersion {
	if i := slices.IndexFunc(c.Spec.Versions, func(v CRDVersion) bool { return v.Name == name }); i >= 0 {
		return &c.Spec.Versions[i]
	}
	return nil
}

func (c *CRD) serves(name string) bool { v := c.version(name); return v != nil && v.Served }

// dropped lists the stored versions that target no longer has. The API server refuses such an update.
func (c *CRD) dropped(target *CRD) []string {
	return slices.DeleteFunc(slices.Clone(c.Status.StoredVersions), func(v string) bool { return target.version(v) != nil })
}

// needsConversion reports whether objects stored in these versions would be
// read or written in another one, whose fields lie elsewhere.
func (c *CRD) needsConversion(stored []string) bool {
	return c.Name == clusterCRD && c.StorageVersion() == v1beta2 &&
		(c.serves(v1beta1) || slices.ContainsFunc(stored, func(v string) bool { return v != v1beta2 }))
}

// sameVersions compares the versions and their schemas as JSON values.
func (c *CRD) sameVersions(other *CRD) bool {
	return reflect.DeepEqual(withoutBlanks(c.Spec.Versions), withoutBlanks(other.Spec.Versions))
}

// withoutBlanks decodes v and drops the empty values that the API server does not store.
func withoutBlanks(v any) any {
	var tree any
	text, _ := json.Marshal(v) // it was decoded from JSON
	_ = json.Unmarshal(text, &tree)
	var prune func(any)
	prune = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, item := range node {
				prune(item)
			}
		case map[string]any:
			maps.DeleteFunc(node, func(key string, value any) bool {
				prune(value)
				list, isList := value.([]any)
				return key != "default" && (value == nil || value == false || value == "" || isList && len(list) == 0)
			})
		}
	}
	prune(tree)
	return tree
}

// A generation is a run of operator releases that need the same GarageCluster
// CRD. CRDs carry no release number, so theirs is read from what the schema holds.
type generation struct {
	since       string // the first release
	storage     string // the version that its controller watches
	statusField string // what it added to that version's status
}

var generations = []generation{
	{"0.0.0", v1alpha1, ""},
	{"0.4.0", v1beta1, ""},
	{"0.5.0", v1beta2, ""},
	{"0.6.6", v1beta2, "factorMigration"},
	{"0.7.0", v1beta2, "storageRollout"},
	{"0.7.4", v1beta2, "autoModePvcHandoffs"},
}

// currentGeneration is the oldest one whose operator the plugin's procedures can drive.
const currentGeneration = 4

func releaseGeneration(release semver.Version) int {
	release.Pre = nil // a release candidate has its release's schema
	newest := 0
	for i, g := range generations {
		if release.GE(semver.MustParse(g.since)) {
			newest = i
		}
	}
	return newest
}

// generation is the newest generation that a GarageCluster CRD satisfies, or
// the last one when it stores a version that came after them all.
func (c *CRD) generation() int {
	var schema struct {
		Root struct {
			KeepsAll   bool `json:"x-kubernetes-preserve-unknown-fields"`
			Properties struct {
				Status struct {
					Properties map[string]struct{} `json:"properties"`
				} `json:"status"`
			} `json:"properties"`
		} `json:"openAPIV3Schema"`
	}
	storage := c.StorageVersion()
	if v := c.version(storage); v != nil {
		_ = json.Unmarshal(v.Schema, &schema) // a schema of another shape has none of the fields
	}
	for i, g := range slices.Backward(generations) {
		if _, found := schema.Root.Properties.Status.Properties[g.statusField]; g.storage == storage && (found || schema.Root.KeepsAll || g.statusField == "") {
			return i
		}
	}
	return len(generations) - 1
}
