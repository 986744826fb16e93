package diff

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Verdict is the outcome of a comparison.
type Verdict string

// The verdicts. Undecided means that no setting differs but some could not be compared.
const (
	Equivalent Verdict = "equivalent"
	Different  Verdict = "different"
	Undecided  Verdict = "undecided"
)

// Result is how a legacy garage.toml differs from the one that the operator renders.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Differences and NotComparable are ordered by risk, gravest first.
	Differences   []Difference `json:"differences"`
	NotComparable []Difference `json:"notComparable"`
	// Ignored lists the legacy file's keys that Garage does not read. They do not count.
	Ignored []string `json:"ignored"`
	Notes   []string `json:"notes,omitempty"`
	// Patch is a JSON merge patch for the GarageCluster that carries over every difference that is Patched.
	Patch map[string]any `json:"patch,omitempty"`
}

// Difference is one setting on which the two files disagree, or may. It never holds a secret.
type Difference struct {
	Key      string `json:"key"`
	Risk     Risk   `json:"risk"`
	Legacy   string `json:"legacy"`
	Rendered string `json:"rendered"`
	// Field is the GarageCluster field that carries the legacy value over, if there is one.
	Field   string `json:"field,omitempty"`
	Patched bool   `json:"patched"`
	// Note says why the setting is not in the patch, or why it cannot be compared.
	Note string `json:"note,omitempty"`
}

// Compare compares what the two sides mean to Garage.
func Compare(legacy, rendered Side) Result {
	old, next := legacy.read(), rendered.read()
	all := append(slices.Clone(settings), readDisks(legacy.Config, rendered.Config, old, next)...)

	result := Result{Verdict: Equivalent, Differences: []Difference{}, NotComparable: []Difference{}, Ignored: append([]string{}, legacy.Config.ignored...)}
	for _, s := range all {
		was, inForce := old[s.key]
		now, isRendered := next[s.key]
		if !isRendered {
			now = s.read(nil)
		}
		if !inForce || was.source != "" && was.source == now.source || !isRendered && was.doubt == nil && (was.defaulted || was.value == nil) {
			continue
		}
		d := Difference{Key: s.key, Risk: s.risk, Legacy: was.String(), Rendered: now.String()}
		if s.field != "" {
			d.Field = "spec." + s.field
		}
		switch {
		case was.doubt != nil:
			d.Note = "legacy: " + was.doubt.Error()
			result.NotComparable = append(result.NotComparable, d)
		case now.doubt != nil:
			d.Note = "rendered: " + now.doubt.Error()
			result.NotComparable = append(result.NotComparable, d)
		case !reflect.DeepEqual(was.value, next[s.key].value): // not go-cmp, which makes the linker keep every method
			if d.Note = s.obstacle(was.value); d.Note == "" && rendered.Manual != nil {
				d.Note = rendered.Manual(s.key, s.field)
			}
			if d.Note == "" {
				d.Patched, result.Patch = true, s.patch(result.Patch, was.value, now.value)
			}
			result.Differences = append(result.Differences, d)
		}
	}
	byRisk := func(a, b Difference) int {
		return cmp.Compare(slices.Index(Risks, a.Risk), slices.Index(Risks, b.Risk))
	}
	slices.SortStableFunc(result.Differences, byRisk)
	slices.SortStableFunc(result.NotComparable, byRisk)
	switch {
	case len(result.Differences) > 0:
		result.Verdict = Different
	case len(result.NotComparable) > 0:
		result.Verdict = Undecided
	}
	if _, ok := legacy.Config.values[replicationMode]; ok {
		result.Notes = append(result.Notes, fmt.Sprintf("%s was read as %s and %s; Garage v2 does not start with it.", replicationMode, replicationFactor, consistencyMode))
	}
	return result
}

func (r reading) String() string {
	if r.defaulted {
		return r.shown + " (default)"
	}
	return r.shown
}

// readDisks adds the capacity and mode of each disk that both sides have, and returns their settings.
func readDisks(legacy, rendered *Config, old, next map[string]reading) []setting {
	was, _ := parseDisks(legacy.values[dataDir])
	now, _ := parseDisks(rendered.values[dataDir])
	const manual = "edit the entry with this path"
	var added []setting
	for _, dir := range slices.Sorted(maps.Keys(was)) {
		if now[dir] == nil {
			continue
		}
		add := func(name string, s setting) {
			s.key, s.manual = fmt.Sprintf("%s[%s].%s", dataDir, dir, name), manual
			old[s.key], next[s.key] = s.read(was[dir][name]), s.read(now[dir][name])
			added = append(added, s)
		}
		add("read_only", setting{risk: Behaviour, kind: boolean, fallback: false, field: "storage.data.paths[].readOnly"})
		// Capacities only weigh one disk against another.
		if len(was) > 1 && len(now) > 1 {
			add("capacity", setting{risk: Tuning, kind: size, field: "storage.data.paths[].capacity"})
		}
	}
	return added
}
