package testenv

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const adminPort = 3903

// LoadRunning is Load with a real Garage behind the recording's Pods, so that logs, exec and
// port-forward work. Each GarageNode has a process, its identity, and a role as its spec describes.
// The recording must be of one healthy cluster.
func LoadRunning(t testing.TB, recording string) *State {
	t.Helper()
	r := readRecording(t, recording)
	nodes, secrets := r.ofKind("GarageNode"), r.ofKind("Secret")
	secret := secrets[slices.IndexFunc(secrets, func(o *unstructured.Unstructured) bool { return text(o, "data", "admin-token") != "" })]
	token, err := base64.StdEncoding.DecodeString(text(secret, "data", "admin-token"))
	Must(t, err)
	factor, _, _ := unstructured.NestedInt64(r.ofKind("GarageCluster")[0].Object, "spec", "replication", "factor")
	garage := startGarage(t, len(nodes), int(factor), string(token))

	var roles []role
	var identities []string
	for i, node := range nodes {
		process := garage.Nodes[i]
		process.Zone, process.name = text(node, "spec", "zone"), node.GetName()
		tags, _, _ := unstructured.NestedStringSlice(node.Object, "status", "tags")
		roles = append(roles, role{ID: process.ID, Zone: process.Zone, Tags: tags})
		if capacity, err := resource.ParseQuantity(text(node, "spec", "capacity")); err == nil { // a gateway has none
			roles[i].Capacity = new(capacity.Value())
		}
		identities = append(identities, text(node, "status", "nodeId"), process.ID)
	}
	garage.applyFirstLayout(roles)
	r.identities = strings.NewReplacer(identities...)

	state := r.load(t, running)
	state.Garage = garage
	state.RunIn(state.Name)
	return state
}

func (r recorded) ofKind(kind string) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(r.objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
}

func text(o *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Object, path...)
	return value
}
