package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/procedure"
)

// mintedToken is the Secret of the Admin token that the operator made for itself, or nil. Without
// it the operator falls back on the token that the Pods started with, and later mints a new one.
func mintedToken(c *inspect.Cluster) *corev1.Secret {
	for _, secret := range inspect.Secrets.In(c.Snapshot, c.Namespace) {
		if secret.Labels[api.LabelOperatorToken] != "" && secret.Labels[api.LabelCluster] == c.Name && !api.Deleting(secret) {
			return secret
		}
	}
	return nil
}

func tokenQueries(c *inspect.Cluster) []inspect.Query {
	query := inspect.Secrets.List(c.Namespace)
	query.Selector = api.LabelOperatorToken + "," + api.LabelCluster + "=" + c.Name
	return []inspect.Query{query}
}

func tokenRights() []procedure.Right {
	return procedure.May(inspect.Secrets.Resource, "list", "watch", "delete")
}
