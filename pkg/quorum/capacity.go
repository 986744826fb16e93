package quorum

import "math"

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

// FitsOwnData is Fits for the store's own data, whose size it also returns. That is the lesser of
// what the disks show, which overstates where they hold other things too, and of measured, the sum
// of the buckets, which overstates where objects compress and is nil when it is not known.
func (l Layout) FitsOwnData(after Layout, measured *int64) (answer Answer, short []string, data int64) {
	data, known := l.DataAtMost()
	if measured != nil && (!known || *measured < data) {
		data, known = *measured, true
	}
	// Disks that hold more than the whole layout declares are shared, so a lack of room is not certain.
	shared := measured == nil && data > l.UsableCapacity()
	if answer, short = l.Fits(after, data); !known || (len(short) > 0 && shared) {
		return Unknown, nil, data
	}
	return answer, short, data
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
