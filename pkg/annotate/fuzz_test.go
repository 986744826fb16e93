package annotate_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/kubectl-garage/kubectl-garage/pkg/annotate"
)

// A value that was accepted is accepted again unchanged, and holds nothing that a terminal would act on.
func FuzzNormalize(f *testing.F) {
	id := strings.Repeat("Ab", 32)
	for _, seed := range []string{"true", "block-refs", "7d", "1d12h", id + ", " + id, id + "@[::1]:3901", "factor=2,force", "pool/host"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, request := range annotate.Catalogue() {
			value, err := request.Normalize(text)
			if err != nil {
				continue
			}
			if again, err := request.Normalize(value); again != value || strings.ContainsFunc(value, unicode.IsControl) {
				t.Errorf("%s: %q became %q, and then %q (%v)", request.Name, text, value, again, err)
			}
		}
	})
}
