package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/internal/admin"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

const (
	// podDeadline bounds the wait for one Pod, and podAttempts how many are tried.
	podDeadline = 5 * time.Second
	podAttempts = 3
)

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
	wave.SetLimit(16)
	for _, store := range Stores(clusters) {
		live := &Live{}
		store.Snapshot.Live[api.RefTo(store)] = live
		wave.Go(func() error {
			if answer, err := server.askStore(ctx, store, options); err != nil {
				live.Err = err
			} else {
				if *live = *answer; options.EveryPod {
					live.Isolated = server.isolated(ctx, store)
				}
			}
			return nil
		})
	}
	_ = wave.Wait() // each failure stays with its store
}

func (server Server) isolated(ctx context.Context, store *Cluster) []string {
	var wave errgroup.Group
	wave.SetLimit(16)
	pods := store.AdminPods()
	names := make([]string, len(pods))
	for i, pod := range pods {
		wave.Go(func() error {
			if view, err := server.askPod(ctx, store, pod, nil); err != nil || !view.Health.Full() {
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

// AdminPods are the cluster's running Pods, those with the best view of the store first.
func (c *Cluster) AdminPods() []*corev1.Pod {
	var best, rest []*corev1.Pod
	for _, m := range c.Members {
		if !PodReady(m.Pod) || GarageContainer(m.Pod) == nil {
			continue
		}
		if drain := c.Status.StorageDrain; m.Stores() && (m.Node == nil || m.Node.Status.InLayout) && (drain == nil || drain.Actor.Name != m.Name) {
			best = append(best, m.Pod)
		} else {
			rest = append(rest, m.Pod)
		}
	}
	return append(best, rest...)
}

func (server Server) askStore(ctx context.Context, store *Cluster, options LiveOptions) (*Live, error) {
	if to := store.Spec.ConnectTo; store.Shape() == api.ShapeHandle && to != nil && to.AdminAPIEndpoint != "" {
		if !options.DialEndpoint {
			return nil, fmt.Errorf("its Garage is at %s; --dial-endpoint sends the Admin token there from this machine", to.AdminAPIEndpoint)
		}
		token, err := server.token(ctx, store.Namespace, to.AdminTokenRef)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, podDeadline)
		defer cancel()
		return ask(ctx, store, to.AdminAPIEndpoint, admin.New(to.AdminAPIEndpoint, token, http.DefaultTransport), options.Probe)
	}
	err := cmp.Or(store.Snapshot.Unread(Pods.Collection), errors.New("no Garage Pod is running"))
	pods := store.AdminPods()
	for _, pod := range pods[:min(len(pods), podAttempts)] {
		var live *Live
		if live, err = server.askPod(ctx, store, pod, options.Probe); err == nil || kube.CauseOf(err) == kube.Forbidden {
			return live, err
		}
	}
	return nil, err
}

func (server Server) askPod(ctx context.Context, store *Cluster, pod *corev1.Pod, probe Probe) (*Live, error) {
	ctx, cancel := context.WithTimeout(ctx, podDeadline)
	defer cancel()
	token := sync.OnceValues(func() (string, error) { return server.token(ctx, pod.Namespace, store.adminToken(pod)) })
	go token() //nolint:errcheck // read while the tunnel opens; the result is taken below
	tunnel, err := server.Forward(ctx, pod.Namespace, pod.Name)
	if err == nil {
		defer tunnel.Close()
	}
	bearer, tokenErr := token()
	if err := cmp.Or(tokenErr, err); err != nil {
		return nil, err
	}
	port := int32(3903)
	for _, p := range GarageContainer(pod).Ports {
		if p.Name == "admin" {
			port = p.ContainerPort
		}
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return tunnel.Dial(port) }}
	live, err := ask(ctx, store, Pods.Object(pod.Name), admin.New("http://localhost", bearer, transport), probe)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Pods.Object(pod.Name), err)
	}
	return live, nil
}

func ask(ctx context.Context, store *Cluster, via string, garage *admin.Client, probe Probe) (*Live, error) {
	live := &Live{Via: via}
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
	if probe != nil {
		calls.Go(func() error { return probe(ctx, store, garage) })
	}
	return live, calls.Wait()
}

// adminToken is the token that the Pod started with. The Secret in the spec may have moved on.
func (c *Cluster) adminToken(pod *corev1.Pod) *api.SecretKey {
	for _, env := range slices.Backward(GarageContainer(pod).Env) {
		if ref := secretRef(env); env.Name == EnvAdminToken && ref != nil {
			return ref
		}
	}
	if ref := MountedSecret(pod, api.AdminTokenKey); ref != nil {
		return ref
	}
	if name := c.Annotations[api.AnnotationCredentialsSecret]; name != "" {
		return &api.SecretKey{Name: name}
	}
	return c.Spec.Admin.TokenRef
}

// MountedSecret returns the Secret entry behind a Pod's volume, such as admin-token, or nil.
func MountedSecret(pod *corev1.Pod, volume string) *api.SecretKey {
	for _, v := range pod.Spec.Volumes {
		if v.Name == volume && v.Secret != nil {
			ref := &api.SecretKey{Name: v.Secret.SecretName, Key: volume}
			if len(v.Secret.Items) > 0 {
				ref.Key = v.Secret.Items[0].Key
			}
			return ref
		}
	}
	return nil
}

func (server Server) token(ctx context.Context, namespace string, ref *api.SecretKey) (string, error) {
	if ref == nil {
		return "", errors.New("the cluster has no Admin token (spec.admin.adminTokenSecretRef)")
	}
	s, err := Read(ctx, server, Secrets.Named(namespace, ref.Name))
	if err != nil {
		return "", err
	}
	return s.SecretValue(namespace, api.SecretKey{Name: ref.Name, Key: cmp.Or(ref.Key, api.AdminTokenKey)})
}
