// Package quorum is the arithmetic of a Garage layout: which nodes may go down, which layouts
// Garage would accept, and how much they hold. It needs no cluster, so nothing has to be staged.
package quorum

import (
	"errors"
	"fmt"
	"slices"
)

// Partitions is the number of pieces Garage splits every store into.
const Partitions = 256

// LeastCapacity is the smallest role, in bytes, that Garage and the operator accept.
const LeastCapacity = 1024

// Mode is Garage's consistency_mode. The zero value means that it is not known.
type Mode string

// The consistency modes.
const (
	Consistent Mode = "consistent"
	Degraded   Mode = "degraded"
	Dangerous  Mode = "dangerous"
)

// Role is one identity's place in a layout.
type Role struct {
	ID   string
	Zone string
	// Capacity is the declared size in bytes. Zero is a gateway.
	Capacity int64
	// Stored is how many partitions the node holds, or nil when that is not known.
	Stored *int
	// Disk is the node's data filesystem, or nil when that is not known.
	Disk *Disk
}

// Disk is the size of a filesystem in bytes.
type Disk struct{ Available, Total int64 }

// EmptyDisk is the disk of a new node.
func EmptyDisk(size int64) *Disk { return &Disk{Available: size, Total: size} }

// Layout is every role of one store, across all its sites, gateways included.
type Layout struct {
	Roles  []Role
	Factor int
	Mode   Mode
	// AtLeastZones is the zone redundancy "atLeast". Zero is Garage's default, "maximum".
	AtLeastZones int
	// Unsettled is set while an older layout version is still in use.
	Unsettled bool
}

// Without returns the layout that removing these identities leads to.
func (l Layout) Without(ids ...string) Layout {
	return l.reassigned(slices.DeleteFunc(slices.Clone(l.Roles), func(r Role) bool { return slices.Contains(ids, r.ID) }))
}

// With returns the layout that adding these roles leads to.
func (l Layout) With(roles ...Role) Layout {
	return l.reassigned(slices.Concat(l.Roles, roles))
}

// reassigned forgets who holds what, because Garage deals the partitions again on every change.
func (l Layout) reassigned(roles []Role) Layout {
	for i := range roles {
		roles[i].Stored = nil
	}
	l.Roles = roles
	return l
}

// Storage returns the roles that are not gateways.
func (l Layout) Storage() []Role {
	return slices.DeleteFunc(slices.Clone(l.Roles), func(r Role) bool { return r.Capacity <= 0 })
}

// ZoneRedundancy is the number of zones that each partition must span. Under "maximum" it falls
// without an error when a zone's last role goes, so compare it before and after a change.
func (l Layout) ZoneRedundancy() int {
	if l.AtLeastZones > 0 {
		return l.AtLeastZones
	}
	return min(l.Factor, countZones(l.Roles)) // Garage counts gateway-only zones too
}

// Validate says why Garage would refuse this layout, or returns nil.
func (l Layout) Validate() error {
	storage, redundancy := l.Storage(), l.ZoneRedundancy()
	switch zones := countZones(storage); {
	case l.Factor < 1:
		return errors.New("the replication factor is not known")
	case len(storage) < l.Factor:
		return fmt.Errorf("replication factor %d needs %d storage nodes, and the layout has %d", l.Factor, l.Factor, len(storage))
	case redundancy > l.Factor:
		return fmt.Errorf("zone redundancy %d is above replication factor %d", redundancy, l.Factor)
	case zones < redundancy && l.AtLeastZones == 0:
		return fmt.Errorf("zones that hold only gateways raise zone redundancy to %d, and the layout has storage in %d", redundancy, zones)
	case zones < redundancy:
		return fmt.Errorf("zone redundancy needs storage in %d zones, and the layout has it in %d", redundancy, zones)
	case !l.holds(1):
		return fmt.Errorf("the capacities are too small to hold %d partitions", Partitions)
	}
	return nil
}

func countZones(roles []Role) int {
	zones := map[string]bool{}
	for _, r := range roles {
		zones[r.Zone] = true
	}
	return len(zones)
}
