package inspect

import (
	"cmp"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Follower is the obstacle to any change of the layout on a site that only follows it, or nil.
func (c *Cluster) Follower() []Obstacle {
	if cmp.Or(c.Owner, c).Spec.LayoutManagement.SiteRole != api.SiteFollower {
		return nil
	}
	return []Obstacle{{Message: "this site only follows the layout", Remedy: "run this on the site that writes the layout"}}
}
