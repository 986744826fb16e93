package quorum

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

const gib = 1 << 30

// layout reads roles written as ID:GiB or ID:GiB:partitions. An ID's first letter is its zone.
func layout(factor int, mode Mode, roles string) Layout {
	l := Layout{Factor: factor, Mode: mode}
	for field := range strings.FieldsSeq(roles) {
		role, stored := Role{Zone: field[:1]}, 0
		if n, _ := fmt.Sscan(strings.ReplaceAll(field, ":", " "), &role.ID, &role.Capacity, &stored); n == 3 {
			role.Stored = &stored
		}
		role.Capacity *= gib
		l.Roles = append(l.Roles, role)
	}
	return l
}

func TestSurvives(t *testing.T) {
	moving := layout(3, Consistent, "a:1 b:1 c:1")
	moving.Unsettled = true
	twoZones := layout(3, Consistent, "a1:1 a2:1 b:1 c:1")
	twoZones.AtLeastZones = 2
	for name, c := range map[string]struct {
		layout Layout
		down   string
		want   Outcome
	}{
		"one of three":                {layout(3, Consistent, "a:1 b:1 c:1"), "a", Outcome{Yes, Yes}},
		"two of three":                {layout(3, Consistent, "a:1 b:1 c:1"), "a b", Outcome{No, No}},
		"two of three, degraded":      {layout(3, Degraded, "a:1 b:1 c:1"), "a b", Outcome{Yes, No}},
		"two of three, dangerous":     {layout(3, Dangerous, "a:1 b:1 c:1"), "a b", Outcome{Yes, Yes}},
		"factor 2 stops writes":       {layout(2, Consistent, "a:1 b:1"), "a", Outcome{Yes, No}},
		"factor 1":                    {layout(1, Consistent, "a:1:128 b:1:128"), "a", Outcome{No, No}},
		"gateways and strangers":      {layout(3, Consistent, "a:1 b:1 c:1 a2:0"), "b a2 z", Outcome{Yes, Yes}},
		"a whole zone of three":       {layout(3, Consistent, "a1:1 a2:1 b:1 c:1"), "a1 a2", Outcome{Yes, Yes}},
		"the same at redundancy 2":    {twoZones, "a1 a2", Outcome{MayLose, MayLose}},
		"a whole zone of two":         {layout(3, Consistent, "a1:1 a2:1 b1:1 b2:1"), "a1 a2", Outcome{MayLose, MayLose}},
		"partition counts settle it":  {layout(3, Consistent, "a1:1:192 a2:1:192 b1:1:192 b2:1:192"), "a1 a2", Outcome{No, No}},
		"a node that holds nothing":   {layout(3, Consistent, "a1:1:256 a2:1:0 b:1:256 c:1:256"), "a2 b", Outcome{Yes, Yes}},
		"two whole zones of three":    {layout(3, Consistent, "a:1 b:1 c1:1 c2:1"), "a b", Outcome{No, No}},
		"unknown mode, safe in all":   {layout(3, "", "a:1 b:1 c:1"), "a", Outcome{Yes, Yes}},
		"unknown mode decides":        {layout(3, "", "a:1 b:1 c:1"), "a b", Outcome{Unknown, Unknown}},
		"unknown factor":              {layout(0, Consistent, "a:1"), "", Outcome{Unknown, Unknown}},
		"fewer roles than the factor": {layout(3, Consistent, "a:1"), "", Outcome{Unknown, Unknown}},
		"moving":                      {moving, "a", Outcome{Unknown, Unknown}},
		"moving, and writes lost":     {moving, "a b", Outcome{Unknown, No}},
	} {
		if got := c.layout.Survives(strings.Fields(c.down)...); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestCapacity(t *testing.T) {
	three := layout(3, Consistent, "a:1 b:1 c:1")
	strict := layout(3, Consistent, "a1:1 a2:1 b:1 c:1")
	strict.AtLeastZones = 3
	for name, c := range map[string]struct {
		layout  Layout
		want    int64
		refusal string
	}{
		"even":                      {layout: three, want: gib},
		"a second node in one zone": {layout: three.With(Role{ID: "a2", Zone: "a", Capacity: gib}), want: gib},
		"one zone":                  {layout: layout(3, Consistent, "a1:3 a2:3 a3:3 a4:3"), want: 4 * gib},
		"huge":                      {layout: Layout{Factor: 1, Roles: []Role{{Capacity: math.MaxInt64}, {Capacity: math.MaxInt64}}}, want: math.MaxInt64},
		"too few nodes":             {layout: three.Without("a"), refusal: "needs 3 storage nodes"},
		"too few zones":             {layout: strict.Without("c"), refusal: "storage in 3 zones"},
		"too small":                 {layout: Layout{Factor: 1, Roles: []Role{{Capacity: 255}}}, refusal: "too small"},
	} {
		if got := c.layout.UsableCapacity(); got != c.want {
			t.Errorf("%s: usable capacity %d, want %d", name, got, c.want)
		}
		if err := c.layout.Validate(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestFits(t *testing.T) {
	l := layout(3, Consistent, "a1:9:192 a2:9:192 a3:9:192 a4:9:192")
	if _, known := l.DataAtMost(); known {
		t.Error("the data size is known without any disk")
	}
	if got, _ := l.Fits(l.Without("a4"), 4*gib); got != Unknown {
		t.Errorf("without disks: got %s", got)
	}
	for i := range l.Roles {
		l.Roles[i].Disk = &Disk{Available: gib, Total: 4 * gib}
	}
	data, _ := l.DataAtMost()
	if got, _ := l.Fits(l.Without("a4"), data); data != 4*gib || got != Yes {
		t.Errorf("just enough room for %d bytes: got %s", data, got)
	}
	l.Roles[1].Disk.Available--
	if got, short := l.Fits(l.Without("a4"), data); got != No || !slices.Equal(short, []string{"a2"}) {
		t.Errorf("one byte short: got %s, %v", got, short)
	}
	if got, _, _ := l.FitsOwnData(l.Without("a4"), nil); got != No {
		t.Errorf("one byte short of its own data: got %s", got)
	}
	for i := range l.Roles {
		l.Roles[i].Disk.Total = 100 * gib
	}
	if got, _, _ := l.FitsOwnData(l.Without("a4"), nil); got != Unknown {
		t.Errorf("on shared filesystems: got %s", got)
	}
	if got, _, _ := l.FitsOwnData(l.Without("a4"), new(int64(gib))); got != Yes {
		t.Errorf("on shared filesystems, with little in the buckets: got %s", got)
	}
}
