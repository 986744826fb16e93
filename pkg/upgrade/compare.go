package upgrade

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// at returns the value at a dotted path of decoded JSON, or nil.
func at(value any, path string) any {
	for field := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[field]
	}
	return value
}

// differs reports whether a manifest's value would change a live one, which also holds the server's defaults.
func differs(wanted, live any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return false
	case map[string]any:
		object, _ := live.(map[string]any)
		for field, value := range wanted {
			if differs(value, object[field]) {
				return true
			}
		}
		return false
	case []any:
		list, _ := live.([]any)
		for i := range min(len(wanted), len(list)) {
			if differs(wanted[i], list[i]) {
				return true
			}
		}
		return len(wanted) != len(list)
	}
	a, b := fmt.Sprint(wanted), fmt.Sprint(live)
	first, firstErr := resource.ParseQuantity(a)
	second, secondErr := resource.ParseQuantity(b)
	if firstErr == nil && secondErr == nil {
		return !first.Equal(second)
	}
	return a != b && !strings.Contains(a, "${") // what a placeholder stands for is not known
}
