package convert

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

type object = map[string]any

// An author writes a value in a random style, with numbered comments wherever YAML allows one.
type author struct {
	*rand.Rand
	step     string
	comments []string
}

func (a *author) comment(before, after string) string {
	if a.IntN(4) > 0 {
		return ""
	}
	a.comments = append(a.comments, fmt.Sprintf("# née %d: {a, 'b\"} #;", len(a.comments)))
	return before + a.comments[len(a.comments)-1] + after
}

func (a *author) keys(o object) []string {
	keys := slices.Sorted(maps.Keys(o))
	a.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

func (a *author) mapping(o object, indent string) (text string) {
	for _, key := range a.keys(o) {
		text += strings.Repeat("\n", a.IntN(5)/4) + a.comment(indent, "\n") + indent + key + ":" + a.value(o[key], indent)
	}
	return text
}

func (a *author) value(value any, indent string) string {
	switch v := value.(type) {
	case object:
		if len(v) > 0 && a.IntN(4) > 0 {
			return a.comment(" ", "") + "\n" + a.mapping(v, indent+a.step) + a.comment(indent+a.step, "\n")
		}
	case []any:
		if a.IntN(2) > 0 {
			text, margin := a.comment(" ", "")+"\n", indent+a.step[:a.IntN(2)*len(a.step)]
			for _, item := range v {
				text += margin + "- " + a.flow(item, margin+"  ", false) + a.comment(" ", "") + "\n"
			}
			return text
		}
	case string:
		if before, ok := strings.CutSuffix(v, "\n"); ok {
			return " |" + a.comment(" ", "") + "\n" + indent + a.step + strings.ReplaceAll(before, "\n", "\n"+indent+a.step) + "\n"
		}
	}
	return " " + a.flow(value, indent+a.step, a.IntN(3) == 0) + a.comment("  ", "") + "\n"
}

func (a *author) flow(value any, indent string, tall bool) string {
	var parts []string
	switch v := value.(type) {
	case object:
		for _, key := range a.keys(v) {
			part := key + ": " + a.flow(v[key], indent+a.step, tall)
			if tall {
				part = "\n" + a.comment(indent, "\n") + indent + part
			}
			parts = append(parts, part)
		}
		if tall {
			return "{" + strings.Join(parts, ",") + a.comment(" ", "") + "\n" + indent + "}"
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, a.flow(item, indent, tall))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case string:
		if strings.ContainsAny(v, "#\n") || a.IntN(2) == 0 {
			return fmt.Sprintf("%q", v)
		}
	}
	return fmt.Sprint(value)
}

// randomSpecs returns a v1beta1 spec and, built apart from the converter, the v1beta2 spec that means the same.
func randomSpecs(r *rand.Rand) (old, next object) {
	old, next = object{}, object{}
	storage, tier, edge := object{}, object{"replicas": 3.0}, r.IntN(2) == 0
	add := func(chance int, name string, value any, to ...object) {
		if r.IntN(100) < chance {
			for _, o := range to {
				o[name] = value
			}
		}
	}
	add(100, "admin", object{"adminTokenSecretRef": object{"name": "admin", "key": "token"}}, old, next)
	add(50, "zone", "dc # 1", old, next)
	add(50, "defaultNodeTags", []any{"a", "b"}, old, next)
	add(70, "replicas", float64(r.IntN(6)), old, tier)
	add(50, "resources", object{"limits": object{"memory": "1Gi"}, "requests": object{}}, old, tier)
	add(50, "tolerations", []any{object{"key": "a"}, object{"key": "b"}}, old, tier)
	add(50, "podAnnotations", object{"script": "one\n  # two\n", "owner": "équipe"}, old, tier)
	add(50, "priorityClassName", "high", old, tier)
	add(70, "metadata", object{"size": "1Gi"}, storage, tier)
	if edge {
		add(30, "data", object{"size": "1Ti"}, storage)
		add(30, "capacityReservePercent", 5.0, old)
		old["gateway"], next["gateway"] = true, tier
	} else {
		add(100, "data", object{"size": "1Ti"}, storage, tier)
		add(30, "capacityReservePercent", 5.0, old, tier)
		add(30, "gateway", false, old)
		next["storage"] = tier
	}
	if len(storage) > 0 {
		old["storage"] = storage
	}
	return old, next
}

func TestAnyStyleConvertsOnceAndKeepsEveryComment(t *testing.T) {
	for seed := range uint64(1000) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 0)), step: "    "[:2+seed%3]}
		old, next := randomSpecs(a.Rand)
		text := a.mapping(object{"apiVersion": v1beta1, "kind": "GarageCluster", "spec": old}, "")
		once, err := convertText(text)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		var got object
		if err := yaml.UnmarshalStrict([]byte(once.Text), &got); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, once.Text)
		}
		if diff := cmp.Diff(object{"apiVersion": v1beta2, "kind": "GarageCluster", "spec": next}, got); diff != "" {
			t.Fatalf("seed %d: (-want +got)\n%s\n%s", seed, diff, text)
		}
		for _, comment := range a.comments {
			if n := strings.Count(once.Text, comment); n != 1 {
				t.Fatalf("seed %d: %q appears %d times\n%s\n%s", seed, comment, n, text, once.Text)
			}
		}
		if twice := must(convertText(once.Text)); twice.Text != once.Text {
			t.Fatalf("seed %d: a second run changed\n%s", seed, once.Text)
		}
	}
}
