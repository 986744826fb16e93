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

// Calls are made on one connection to Garage. If they fail, they are made again on another.
// Garage hashes the token anew for each, which costs it far more than the answer, so make few.
type Calls func(ctx context.Context, garage *admin.Client) error

// Reach makes calls to the Garage behind a cluster, and returns the Pod or endpoint that answered.
// dialEndpoint is the user's consent to send a handle's token to the URL in its spec.
func (server Server) Reach(ctx context.Context, c *Cluster, dialEndpoint bool, calls Calls) (via string, err error) {
	store := cmp.Or(c.Store, c)
	if to := store.Spec.ConnectTo; store.Shape() == api.ShapeHandle && to != nil && to.AdminAPIEndpoint != "" {
		if !dialEndpoint {
			return "", fmt.Errorf("its Garage is at %s; --dial-endpoint sends the Admin token there from this machine", to.AdminAPIEndpoint)
		}
		token, err := server.token(ctx, store.Namespace, to.AdminTokenRef)
		if err != nil {
			return "", err
		}
		ctx, cancel := context.WithTimeout(ctx, podDeadline)
		defer cancel()
		return to.AdminAPIEndpoint, calls(ctx, admin.New(to.AdminAPIEndpoint, token, http.DefaultTransport))
	}
	err = cmp.Or(store.Snapshot.Unread(Pods.Collection), errors.New("no Garage Pod is running"))
	pods := store.AdminPods()
	for _, pod := range pods[:min(len(pods), podAttempts)] {
		if err = server.reachPod(ctx, store, pod, calls); err == nil || kube.CauseOf(err) == kube.Forbidden {
			return Pods.Object(pod.Name), err
		}
	}
	return "", err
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

func (server Server) reachPod(ctx context.Context, store *Cluster, pod *corev1.Pod, calls Calls) error {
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
		return err
	}
	port := int32(3903)
	for _, p := range GarageContainer(pod).Ports {
		if p.Name == "admin" {
			port = p.ContainerPort
		}
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return tunnel.Dial(port) }}
	if err := calls(ctx, admin.New("http://localhost", bearer, transport)); err != nil {
		return fmt.Errorf("%s: %w", Pods.Object(pod.Name), err)
	}
	return nil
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
