package inspect

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// forwardsAtOnce bounds the port-forwards of one wave.
const forwardsAtOnce = 16

// Live is what Garage itself says about a store.
type Live struct {
	// Via is the Pod or the endpoint that answered.
	Via     string             `json:"via"`
	Health  *api.Health        `json:"health"`
	Nodes   []admin.Node       `json:"nodes"`
	Layout  *admin.Layout      `json:"layout"`
	History *api.LayoutHistory `json:"history"`
	// Isolated names the Pods that miss a peer or do not answer, if every Pod was asked.
	Isolated []string `json:"-"`
	// Err is why Garage could not be asked; then nothing else is set.
	Err error `json:"-"`
}

// Probe makes further Admin calls while the connection is open, and keeps the answers itself.
type Probe func(ctx context.Context, store *Cluster, garage *admin.Client) error

// LiveOptions say how to ask Garage.
type LiveOptions struct {
	// DialEndpoint is the user's consent to send a handle's token to the URL in its spec.
	DialEndpoint bool
	Probe        Probe
	// EveryPod fills in Live.Isolated. Links are pairwise, so one node's health says nothing of the link between two others.
	EveryPod bool
}

// Live returns Garage's own answers, or nil when it was not asked or did not answer.
func (c *Cluster) Live() *Live {
	if live := c.Snapshot.Live[api.RefTo(cmp.Or(c.Store, c))]; live != nil && live.Err == nil {
		return live
	}
	return nil
}

// LiveError says why Live is nil: ErrNotRead when Garage was not asked.
func (c *Cluster) LiveError() error {
	if live := c.Snapshot.Live[api.RefTo(cmp.Or(c.Store, c))]; live != nil {
		return live.Err
	}
	return ErrNotRead
}

// Role returns an identity's role in the current layout, or nil.
func (l *Live) Role(id string) *admin.Role {
	if l != nil {
		if i := slices.IndexFunc(l.Layout.Roles, func(r admin.Role) bool { return r.ID == id }); i >= 0 {
			return &l.Layout.Roles[i]
		}
	}
	return nil
}

// Up reports whether Garage can reach an identity.
func (l *Live) Up(id string) bool {
	return slices.ContainsFunc(l.Nodes, func(n admin.Node) bool { return n.ID == id && n.Up })
}

// AskGarage adds to the snapshot what the stores behind these clusters say, each asked once.
func (server Server) AskGarage(ctx context.Context, clusters []*Cluster, options LiveOptions) {
	var wave errgroup.Group
	wave.SetLimit(forwardsAtOnce)
	for _, store := range Stores(clusters) {
		live := &Live{}
		store.Snapshot.Live[api.RefTo(store)] = live
		wave.Go(func() error {
			*live = server.askStore(ctx, store, options)
			return nil
		})
	}
	_ = wave.Wait() // each failure stays with its store
}

func (server Server) askStore(ctx context.Context, store *Cluster, options LiveOptions) (live Live) {
	via, err := server.Reach(ctx, store, options.DialEndpoint, func(ctx context.Context, garage *admin.Client) error {
		calls, ctx := errgroup.WithContext(ctx)
		calls.Go(func() (err error) { live.Health, err = garage.Health(ctx); return err })
		calls.Go(func() (err error) { live.Layout, err = garage.Layout(ctx); return err })
		calls.Go(func() (err error) { live.History, err = garage.History(ctx); return err })
		calls.Go(func() error {
			status, err := garage.Status(ctx)
			if err == nil {
				live.Nodes = status.Nodes
			}
			return err
		})
		if options.Probe != nil {
			calls.Go(func() error { return options.Probe(ctx, store, garage) })
		}
		return calls.Wait()
	})
	if err != nil {
		return Live{Err: err}
	}
	if live.Via = via; options.EveryPod {
		live.Isolated = server.isolated(ctx, store)
	}
	return live
}

func (server Server) isolated(ctx context.Context, store *Cluster) []string {
	var wave errgroup.Group
	wave.SetLimit(forwardsAtOnce)
	pods := store.AdminPods()
	names := make([]string, len(pods))
	for i, pod := range pods {
		wave.Go(func() error {
			var health *api.Health
			err := server.reachPod(ctx, store, pod, func(ctx context.Context, garage *admin.Client) (err error) {
				health, err = garage.Health(ctx)
				return err
			})
			if err != nil || !health.Full() {
				names[i] = pod.Name
			}
			return nil
		})
	}
	_ = wave.Wait() // no answer is an answer
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Stores returns the store behind each cluster, once.
func Stores(clusters []*Cluster) []*Cluster {
	var stores []*Cluster
	seen := map[*Cluster]bool{}
	for _, c := range clusters {
		if store := cmp.Or(c.Store, c); !seen[store] {
			seen[store], stores = true, append(stores, store)
		}
	}
	return stores
}
