package admin

import (
	"context"
	"encoding/json/jsontext"
)

// Change is a call that changes Garage. The operator has no request for these, and only the
// recovery of a lost node needs them.
type Change struct {
	endpoint string
	body     any
}

// StageRemoval stages the removal of a role.
func StageRemoval(id string) Change { return stage(Role{ID: id, Remove: true}) }

// StageRole stages a storage role.
func StageRole(role Role) Change {
	return stage(map[string]any{"id": role.ID, "zone": role.Zone, "capacity": role.Capacity, "tags": role.Tags})
}

func stage(role any) Change {
	return Change{"UpdateClusterLayout", map[string]any{"roles": []any{role}}}
}

// ApplyLayout applies what is staged. Garage refuses unless version is the next one.
func ApplyLayout(version int64) Change {
	return Change{"ApplyClusterLayout", map[string]any{"version": version}}
}

// RevertLayout discards what is staged.
func RevertLayout() Change { return Change{"RevertClusterLayout", struct{}{}} }

// SkipDeadNodes acknowledges a layout version for every node that is down. With missingData,
// Garage also stops waiting for any node to have copied its share.
func SkipDeadNodes(version int64, missingData bool) Change {
	return Change{"ClusterLayoutSkipDeadNodes", map[string]any{"version": version, "allowMissingData": missingData}}
}

// RepairBlocks makes every node fetch, at once, the blocks that it should hold and does not.
func RepairBlocks() Change {
	return Change{"LaunchRepairOperation?node=*", map[string]any{"repairType": "blocks"}}
}

// Make sends a change.
func (c *Client) Make(ctx context.Context, change Change) error {
	_, err := c.call[jsontext.Value](ctx, change.endpoint, change.body)
	return err
}
