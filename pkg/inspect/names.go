package inspect

import "github.com/kubectl-garage/kubectl-garage/pkg/api"

// NameOf words an identity of the layout: by its member's name, or where it has none here by its short ID.
func (c *Cluster) NameOf(id string) string {
	for _, m := range c.Peers() {
		if m.RoleID() == id {
			return m.Name
		}
	}
	return api.ShortID(id)
}
