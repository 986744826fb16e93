package credentials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

const defaultRegion = "garage"

// Find reads a GarageKey's credentials. It needs only the right to get the key and its Secret, and
// also the cluster if the Secret leaves out the endpoint or the region. Values already in given are kept.
// With no namespace, as in a file, the name must be that of one key only.
func Find(ctx context.Context, source inspect.Source, ref api.Ref, given Credentials) (_ Credentials, warnings []string, err error) {
	query := inspect.Keys.Named(ref.Namespace, ref.Name)
	if ref.Namespace == "" {
		query = inspect.Keys.List("")
	}
	s, err := inspect.Read(ctx, source, query)
	if err != nil {
		return given, nil, err
	}
	key, err := pick(s, ref)
	if err != nil {
		return given, nil, err
	}
	if key.Status.AccessKeyID == "" || key.Status.SecretRef == nil {
		return given, nil, fmt.Errorf("the operator has not made the credentials of %s yet: %s", key.Name,
			cmp.Or(inspect.OperatorSays(key.Status.Conditions.Get(api.Ready)), "it has no status"))
	}
	if key.Expired(s.Now) {
		warnings = append(warnings, fmt.Sprintf("the key expired at %s, so Garage rejects it", key.Expiry()))
	}
	if api.Deleting(key) {
		warnings = append(warnings, "the key is being deleted")
	}
	found, err := fromSecret(ctx, source, s, key)
	found.Endpoint, found.Region = cmp.Or(given.Endpoint, found.Endpoint), cmp.Or(given.Region, found.Region)
	if err == nil && (found.Endpoint == "" || found.Region == "") {
		err = found.completeFromCluster(ctx, source, s, key.Spec.ClusterRef.In(key.Namespace))
	}
	return found, warnings, err
}

func pick(s *inspect.Snapshot, ref api.Ref) (*api.Key, error) {
	var namespaces []string
	for _, key := range inspect.Keys.All(s) {
		if ref.Namespace == "" && key.Name == ref.Name {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	if len(namespaces) > 1 {
		return nil, fmt.Errorf("several namespaces have a GarageKey %q: %s; name one with -n", ref.Name, render.Names(namespaces))
	}
	key, err := inspect.Keys.Fetch(s, append(namespaces, ref.Namespace)[0], ref.Name)
	if key == nil && err == nil {
		err = fmt.Errorf("no GarageKey %q %s; see %s", ref.Name, s.Place(ref.Namespace), render.Plugin(ref.Namespace, "key", "list"))
	}
	return key, err
}

func fromSecret(ctx context.Context, source inspect.Source, s *inspect.Snapshot, key *api.Key) (Credentials, error) {
	// The Secret is always beside the key, whichever namespace status names.
	name, names := key.Status.SecretRef.Name, cmp.Or(key.Spec.SecretTemplate, &api.SecretTemplate{})
	if err := source.Extend(ctx, s, inspect.Secrets.Named(key.Namespace, name)); err != nil {
		return Credentials{}, err
	}
	entry := func(renamed, usual string) (string, error) {
		return s.SecretValue(key.Namespace, api.SecretKey{Name: name, Key: cmp.Or(renamed, usual)})
	}
	id, idErr := entry(names.AccessKeyIDKey, api.AccessKeyIDKey)
	secret, secretErr := entry(names.SecretAccessKeyKey, api.SecretAccessKeyKey)
	switch err := cmp.Or(idErr, secretErr); {
	case err != nil:
		return Credentials{}, err
	case id != key.Status.AccessKeyID || secret == "":
		return Credentials{}, fmt.Errorf("%s does not hold the credentials of %s; see %s", inspect.Secrets.Object(name), key.Status.AccessKeyID,
			render.Plugin(key.Namespace, "conditions", inspect.Keys.Object(key.Name)))
	}
	// The template may leave these two out.
	endpoint, _ := entry(names.EndpointKey, "endpoint")
	region, _ := entry(names.RegionKey, "region")
	return Credentials{id, secret, endpoint, region}, nil
}

func (c *Credentials) completeFromCluster(ctx context.Context, source inspect.Source, s *inspect.Snapshot, ref api.Ref) error {
	err := source.Extend(ctx, s, inspect.Clusters.Named(ref.Namespace, ref.Name))
	cluster := inspect.Clusters.Get(s, ref.Namespace, ref.Name)
	if cluster == nil {
		return fmt.Errorf("the key's Secret lacks the endpoint or the region, and its cluster %s cannot be read (%w); give --endpoint and --region",
			ref, cmp.Or(err, errors.New("it does not exist")))
	}
	c.Region = cmp.Or(c.Region, cluster.Spec.S3API.Region, defaultRegion)
	// A handle's endpoint in status is the operator's guess.
	if address := cluster.Status.Endpoints.S3; c.Endpoint == "" && address != "" && cluster.Shape() != api.ShapeHandle {
		c.Endpoint = "http://" + strings.TrimPrefix(address, "http://")
	}
	if c.Endpoint == "" {
		return fmt.Errorf("neither the key's Secret nor its cluster %s has the S3 endpoint; give --endpoint", ref)
	}
	return nil
}
