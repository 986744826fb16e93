// Package annotate is the catalogue of the requests that garage-operator takes as annotations:
// their keys, legal values and dangers, and how their results show. It is data and touches nothing.
package annotate

import (
	"slices"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Request is one annotation that asks the operator to do something.
type Request struct {
	Key       string `json:"key"`     // with api.Prefix
	Name      string `json:"name"`    // without api.Prefix
	Kind      string `json:"kind"`    // of the object that carries it
	Effect    string `json:"effect"`  // what it does when it fires
	Command   string `json:"command"` // the plugin command that owns it
	Dangerous bool   `json:"dangerous"`
	Life      Life   `json:"life"`
	Value     Value  `json:"value"`
	// Operation is how status.lastOperation.type begins once it has run; empty if it leaves no record.
	Operation string `json:"operation,omitempty"`
	// Partner is the key that is always written and withdrawn together with this one.
	Partner string `json:"partner,omitempty"`
}

// Generic reports whether the request has no command of its own, and is sent with annotate.
func (r *Request) Generic() bool { return r.Command == genericCommand+r.Name }

const genericCommand = "annotate "

// Withdrawable reports whether removing the annotation is all it takes to call the request off.
// A change of factor has already edited the spec, and work leaves things half done, except for a
// site's drain that has yet to begin.
func (r *Request) Withdrawable() bool {
	return (r.Life != Work && r.Key != PurgeClusterLayout) || (r.Key == Drain && r.Kind == api.KindCluster)
}

// Life says what an annotation's presence means.
type Life string

const (
	// Consumed requests are removed once they have run, so one that is present has yet to fire.
	Consumed Life = "consumed"
	// Standing requests are permissions that stay in force until someone removes them.
	Standing Life = "standing"
	// Work requests stay while a long operation runs, whose progress the object's status shows.
	Work Life = "work"
	// Token requests act once for each new value and are then left behind.
	Token Life = "token"
)

// Pending is a request that is set on an object.
type Pending struct {
	*Request
	Value string `json:"value"`
}

// Armed returns the requests on an object that wait to fire or stay in force, in catalogue order.
// The value is not judged: some requests fire on any value, even "false".
func Armed(kind string, annotations map[string]string) []Pending {
	var armed []Pending
	for _, r := range Catalogue() {
		if value, set := annotations[r.Key]; set && r.Kind == kind && (r.Life == Consumed || r.Life == Standing) {
			armed = append(armed, Pending{r, value})
		}
	}
	return armed
}

// Find returns the request of that short name or full key for a kind of object, or nil.
func Find(kind, name string) *Request {
	name = strings.TrimPrefix(name, api.Prefix)
	for _, r := range Catalogue() {
		if r.Kind == kind && r.Name == name {
			return r
		}
	}
	return nil
}

// Keys returns, sorted, every key that would act again on an object re-created from a backup.
func Keys() []string {
	// Neither of these is a user's to send through this plugin, but both act on a restored object.
	keys := []string{OperatorSuspended, TriggerSync}
	for _, r := range Catalogue() {
		keys = append(keys, r.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
