package quorum

import "slices"

// Answer is a verdict that admits doubt. Only Yes is safe to act on.
type Answer string

// The answers.
const (
	Yes Answer = "yes"
	No  Answer = "no"
	// MayLose means that it depends on which nodes share a partition, which Garage does not tell.
	MayLose Answer = "may-lose"
	// Unknown means that the layout is moving, or that its factor or mode is not known.
	Unknown Answer = "unknown"
)

// Outcome says whether every object can still be read and written.
type Outcome struct {
	Reads  Answer `json:"reads"`
	Writes Answer `json:"writes"`
}

// Safe reports whether both reads and writes certainly carry on.
func (o Outcome) Safe() bool { return o.Reads == Yes && o.Writes == Yes }

// Quorums returns how many of a partition's copies must answer a read and a write.
func Quorums(factor int, mode Mode) (read, write int) {
	read = (factor + 1) / 2
	write = factor + 1 - read
	switch mode {
	case Dangerous:
		return 1, 1
	case Degraded:
		return 1, write
	default:
		return read, write
	}
}

// Survives says what happens while the given identities are down. Include those that are down
// already. Gateways and IDs that hold no role make no difference.
func (l Layout) Survives(down ...string) Outcome {
	if l.Factor < 1 || len(l.Storage()) < l.Factor {
		return Outcome{Unknown, Unknown}
	}
	least, most := l.copiesLeft(down)
	judge := func(strictest, loosest int) Answer {
		switch {
		case least >= strictest:
			return Yes
		case most < loosest:
			return No
		case strictest != loosest:
			return Unknown
		}
		return MayLose
	}
	read, write := Quorums(l.Factor, l.Mode)
	outcome := Outcome{judge(read, read), judge(write, write)}
	if !slices.Contains([]Mode{Consistent, Degraded, Dangerous}, l.Mode) {
		outcome = Outcome{judge(read, 1), judge(write, 1)}
	}
	if l.Unsettled {
		// Reads use an older version, which is out of sight. Writes need a quorum in every version.
		outcome.Reads = Unknown
		if outcome.Writes != No {
			outcome.Writes = Unknown
		}
	}
	return outcome
}

// copiesLeft bounds how many copies the worst-hit partition keeps.
func (l Layout) copiesLeft(down []string) (least, most int) {
	var lost, left []Role
	lostCopies := 0
	for _, r := range l.Storage() {
		switch {
		case r.Stored != nil && *r.Stored == 0:
		case slices.Contains(down, r.ID):
			lost = append(lost, r)
			if r.Stored != nil {
				lostCopies += *r.Stored
			}
		default:
			left = append(left, r)
		}
	}
	// Some partition loses at least the average.
	average := (lostCopies + Partitions - 1) / Partitions
	least = l.Factor - l.mostCopiesOn(lost)
	most = min(l.mostCopiesOn(left), l.Factor-average)
	return min(least, most), most
}

// mostCopiesOn is the most copies of one partition that can lie on these nodes: each zone that
// the partition must span and they do not cover takes one copy elsewhere.
func (l Layout) mostCopiesOn(nodes []Role) int {
	redundancy := min(l.ZoneRedundancy(), countZones(l.Storage()), l.Factor)
	return min(len(nodes), l.Factor-max(0, redundancy-countZones(nodes)))
}
