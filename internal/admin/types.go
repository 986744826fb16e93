package admin

import (
	"encoding/json/v2"
	"fmt"

	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Status is the answer of GetClusterStatus.
type Status struct {
	Nodes []Node `json:"nodes"`
}

// Node is a Garage process as its peer sees it.
type Node struct {
	ID       string `json:"id"`
	Up       bool   `json:"isUp"`
	Draining bool   `json:"draining"`
	Address  string `json:"addr,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	Version  string `json:"garageVersion,omitempty"`
	Data     *Disk  `json:"dataPartition,omitempty"`
	Metadata *Disk  `json:"metadataPartition,omitempty"`
}

// Disk is a file system, in bytes.
type Disk struct {
	Available int64 `json:"available"`
	Total     int64 `json:"total"`
}

// Layout is the answer of GetClusterLayout.
type Layout struct {
	Version          int64       `json:"version"`
	PartitionSize    int64       `json:"partitionSize"`
	Roles            []Role      `json:"roles"`
	Parameters       Parameters  `json:"parameters"`
	StagedRoles      []Role      `json:"stagedRoleChanges"`
	StagedParameters *Parameters `json:"stagedParameters,omitempty"`
}

// Staged reports whether anyone has staged a change without applying it.
func (l *Layout) Staged() bool { return len(l.StagedRoles) > 0 || l.StagedParameters != nil }

// Role is a node's place in the layout, or a staged change to it. No capacity means a gateway.
type Role struct {
	ID         string   `json:"id"`
	Remove     bool     `json:"remove,omitempty"`
	Zone       string   `json:"zone,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Capacity   int64    `json:"capacity,omitempty"`
	Partitions int      `json:"storedPartitions,omitempty"`
}

// String words a staged change.
func (r Role) String() string {
	switch id := api.ShortID(r.ID); {
	case r.Remove:
		return "remove " + id
	case r.Capacity == 0:
		return fmt.Sprintf("%s as a gateway in zone %s", id, r.Zone)
	default:
		return fmt.Sprintf("%s with %s in zone %s", id, render.Bytes(r.Capacity), r.Zone)
	}
}

// Parameters are the layout's own settings.
type Parameters struct {
	ZoneRedundancy ZoneRedundancy `json:"zoneRedundancy"`
}

// ZoneRedundancy is how many zones each partition must span. Zero is Garage's "maximum".
type ZoneRedundancy struct {
	AtLeast int `json:"atLeast,omitempty"`
}

// UnmarshalJSON reads both of Garage's spellings: "maximum" and {"atLeast": n}.
func (z *ZoneRedundancy) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return nil
	}
	type plain ZoneRedundancy
	return json.Unmarshal(data, (*plain)(z))
}
