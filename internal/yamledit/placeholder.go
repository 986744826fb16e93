package yamledit

import (
	"regexp"
	"strings"
	"sync"
)

// While a document is open, the punctuation inside its placeholders is swapped for Unicode noncharacters, one for one.
// So are the three characters that the parser would count as line breaks, and the backslash of the JSON escapes
// that it does not know.
const (
	punctuation  = "{}[],:#\u0085\u2028\u2029"
	escape       = "\uFDEF"
	firstStandIn = '\uFDD0'
)

var (
	// A template action that indents or branches is structure, not a value, and is left for the parser to reject.
	placeholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*\})*\})*\}|\{\{[^-{}\n][^{}\n]*\}\}|[\x{85}\x{2028}\x{2029}]|\\(?:\\|/|u[dD][89a-fA-F])`)
	})
	templateLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\{\{-|\{%|\{\{\s*(if|else|end|range|with|define)\b|\{\{[^}\n]*indent\b`)
	})
)

func mask(text string) string {
	if !strings.ContainsAny(text, "{\\\u0085\u2028\u2029") {
		return text
	}
	return placeholder().ReplaceAllStringFunc(text, func(found string) string {
		switch {
		case found == `\\`, templateLine().MatchString(found):
			return found
		case found[0] == '\\':
			return escape + found[1:]
		}
		return masker().Replace(found)
	})
}

func unmask(text string) string { return unmasker().Replace(text) }

var masker, unmasker = standIns(false), standIns(true)

func standIns(reverse bool) func() *strings.Replacer {
	return sync.OnceValue(func() *strings.Replacer {
		var pairs []string
		for i, char := range []rune(punctuation) {
			from, to := string(char), string(firstStandIn+rune(i))
			if reverse {
				from, to = to, from
			}
			pairs = append(pairs, from, to)
		}
		if reverse {
			pairs = append(pairs, escape, `\`)
		}
		return strings.NewReplacer(pairs...)
	})
}
