package quorum

import (
	"math"
	"slices"
)

// UsableCapacity is how many bytes of objects the layout holds, or zero if Validate refuses it.
// It is below the sum of capacities over the factor whenever nodes or zones are uneven.
func (l Layout) UsableCapacity() int64 {
	size := l.PartitionSize()
	if size > math.MaxInt64/Partitions {
		return math.MaxInt64
	}
	return size * Partitions
}

// PartitionSize is the size Garage would compute for this layout, or zero if Validate refuses it.
func (l Layout) PartitionSize() int64 {
	if l.Validate() != nil {
		return 0
	}
	low, high := int64(1), int64(1)
	for _, r := range l.Roles {
		high = max(high, r.Capacity)
	}
	for low < high {
		if size := high - (high-low)/2; l.holds(size) {
			low = size
		} else {
			high = size - 1
		}
	}
	return low
}

// holds is the closed form of Garage's flow problem: there must be a slot for every copy, and
// enough of the slots must lie in distinct zones.
func (l Layout) holds(partitionSize int64) bool {
	perZone := map[string]int{}
	for _, r := range l.Roles {
		perZone[r.Zone] += r.slots(partitionSize)
	}
	var copies, spread int
	for _, slots := range perZone {
		copies += slots
		spread += min(slots, Partitions)
	}
	return copies >= Partitions*l.Factor && spread >= Partitions*l.ZoneRedundancy()
}

// slots is the most partitions Garage would give the role.
func (r Role) slots(partitionSize int64) int {
	return int(min(Partitions, max(r.Capacity, 0)/partitionSize))
}

// DataAtMost bounds the size of one copy of the store from the disks in use. It overstates where
// a filesystem also holds other things. It is not known unless some node reports both its disk and
// its partitions.
func (l Layout) DataAtMost() (bytes int64, known bool) {
	for _, r := range l.Storage() {
		if r.Disk == nil || r.Stored == nil || *r.Stored == 0 {
			continue
		}
		if whole := (r.Disk.Total - r.Disk.Available) / int64(*r.Stored) * Partitions; !known || whole < bytes {
			bytes, known = whole, true
		}
	}
	return bytes, known
}

// FitsOwnData is Fits for as much data as the disks show. Where each of them is far larger than its
// node's capacity they also hold other things, so that a lack of room is not certain.
func (l Layout) FitsOwnData(after Layout) (answer Answer, short []string) {
	data, known := l.DataAtMost()
	dedicated := slices.ContainsFunc(l.Storage(), func(r Role) bool { return r.Disk != nil && r.Disk.Total/2 <= r.Capacity })
	if answer, short = l.Fits(after, data); !known || (len(short) > 0 && !dedicated) {
		return Unknown, nil
	}
	return answer, short
}

// Fits says whether every node has room for its share of data bytes (one copy of the store) once
// l has become after, and names the nodes that do not. Garage goes by declared capacity, which is
// a weight and not a quota, so it hands a node partitions whether or not its disk has room.
func (l Layout) Fits(after Layout, data int64) (answer Answer, short []string) {
	size := after.PartitionSize()
	if size == 0 {
		return No, nil
	}
	held := map[string]int{}
	for _, r := range l.Roles {
		if r.Stored != nil {
			held[r.ID] = *r.Stored
		}
	}
	answer = Yes
	for _, r := range after.Storage() {
		switch gain := int64(r.slots(size)-held[r.ID]) * (data / Partitions); {
		case gain <= 0:
		case r.Disk == nil:
			answer = Unknown
		case gain > r.Disk.Available:
			short = append(short, r.ID)
		}
	}
	if len(short) > 0 {
		return No, short
	}
	return answer, nil
}
