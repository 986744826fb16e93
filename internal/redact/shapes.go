package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	// quote also matches the escaped quotes of JSON inside JSON.
	quote          = `\\*["']`
	credentialName = `(?i)(?:(?:secret[ _-]?(?:access)?|private|api)[ _-]?key|secret|token|passw(?:or)?d|passphrase|credentials|signature)`
	quotedValue    = `(?:"""\s*((?s:.*?))\s*"""|'''\s*((?s:.*?))\s*'''|\\+"([^"\\\n]+)|"((?:[^"\\\n]|\\.)+)|'([^'\n]+))`
	bareValue      = `([^\s"'\\,;&(){}\[\]]+)`
)

// shape finds a credential by what stands around it. The first group that matched is the credential.
type shape struct {
	pattern *regexp.Regexp
	// prose marks a pattern that also fits a sentence, as in "cannot read token: connection refused".
	prose bool
	// setting marks a pattern whose value is a credential even if some object has the same name.
	setting bool
}

// openings are how the shapes begin, in lower case. Patterns are slow, so they are tried only there.
var openings = []string{"-----begin ", "://", "bearer ", "basic ",
	"secret", "token", "passw", "passphrase", "credentials", "signature", "private", "apikey", "api key", "api_key", "api-key"}

var shapes = sync.OnceValue(func() []shape {
	here := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern) }
	// An environment variable, as JSON, YAML and Go print it, has "value" between its name and its value.
	name := credentialName + `(?:` + quote + `)?(?:[\s,]+(?:` + quote + `)?value(?:` + quote + `)?)?`
	return []shape{
		{pattern: here(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|$)`)},
		{pattern: here(`://[^\s/:@"]*:([^\s/"]+)@`), setting: true},
		{pattern: here(`(?i)(?:bearer|basic) +` + bareValue), prose: true},
		{pattern: here(`_` + credentialName + `[ \t]*=[ \t]*(?:` + quotedValue + `)`), setting: true},
		{pattern: here(name + `[ \t]*[=:][ \t]*(?:` + quotedValue + `)`)},
		{pattern: here(name + `[ \t]*=[ \t]*` + bareValue)},
		{pattern: here(name + `(?:[ \t]*:[ \t]*|[ \t]+(?:is[ \t]+)?)(?:` + quote + `)?` + bareValue), prose: true},
	}
})

// openingsIn lists in order the offsets at which a shape may begin.
func openingsIn(s string) (offsets []int) {
	lower := []byte(s) // strings.ToLower would move the offsets of other alphabets
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	for _, opening := range openings {
		for at := 0; ; at++ {
			next := bytes.Index(lower[at:], []byte(opening))
			if next < 0 {
				break
			}
			if at += next; at > 0 && s[at-1] == '_' {
				offsets = append(offsets, at-1)
			}
			offsets = append(offsets, at)
		}
	}
	slices.Sort(offsets)
	return offsets
}

// replaceShaped passes each credential that a shape finds through replace.
func (r *Redactor) replaceShaped(s string, replace func(string) string) string {
	offsets := openingsIn(s)
	for _, shape := range shapes() {
		var out strings.Builder
		done, matched := 0, 0
		for _, at := range offsets {
			if at < matched {
				continue
			}
			match := shape.pattern.FindStringSubmatchIndex(s[at:])
			if match == nil {
				continue
			}
			group := 2
			for match[group] < 0 {
				group += 2
			}
			start, end := at+match[group], at+match[group+1]
			if value := s[start:end]; value != "" && (shape.setting || !r.isPublic(value)) && (!shape.prose || !isWord(value)) {
				out.WriteString(s[done:start] + replace(value))
				done = end
			}
			matched = at + match[1]
		}
		if done > 0 {
			s = out.String() + s[done:]
			offsets = openingsIn(s)
		}
	}
	return s
}

// LearnText picks the credentials out of a configuration file or a log, so that they are also found where nothing names them.
func (r *Redactor) LearnText(text string) {
	r.replaceShaped(text, func(value string) string {
		if len(value) >= minCredential {
			r.secrets[value] = true
		}
		return value
	})
}

func (r *Redactor) hideShapes(s string) string {
	s = r.replaceShaped(s, r.placeholder)
	var out strings.Builder
	done := 0
	// Only a long stretch of the characters that randomRun knows is worth the pattern's time.
	for start, end := 0, 0; end <= len(s); end++ {
		if end < len(s) && (s[end] >= '/' && s[end] <= ':' || s[end] >= '@' && s[end] <= 'z' || s[end] == '+' || s[end] == '-' || s[end] == '=') {
			continue
		}
		if end-start >= 32 {
			out.WriteString(s[done:start])
			out.WriteString(r.hideRandom(s[start:end]))
			done = end
		}
		start = end + 1
	}
	return out.String() + s[done:]
}

var randomRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:sha256:)?[\w+/-]{32,}={0,2}@?`) })
var hexRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[[:xdigit:]]{48,}`) })

// hideRandom hides long random-looking words. An RPC secret, an S3 secret key and a node ID all are 64 hex digits, so
// only those known to be IDs are kept.
func (r *Redactor) hideRandom(s string) string {
	return randomRun().ReplaceAllStringFunc(s, func(run string) string {
		if strings.HasPrefix(run, "sha256:") || strings.HasSuffix(run, "@") && isHexKey(run[:len(run)-1]) {
			return run // an image digest, or the ID in a peer's address
		}
		if isBase64(run) && !r.public[run] {
			return r.placeholder(run)
		}
		return hexRun().ReplaceAllStringFunc(run, func(digits string) string {
			if r.public[digits] {
				return digits
			}
			return r.placeholder(digits)
		})
	})
}

// isBase64 tells encoded bytes from a long path or identifier by how often the kind of character changes.
func isBase64(run string) bool {
	var upper, lower, changes int
	previous := 'a'
	for _, c := range strings.ReplaceAll(run, Marker, "") {
		switch {
		case unicode.IsUpper(c):
			upper, c = upper+1, 'A'
		case unicode.IsLower(c):
			lower, c = lower+1, 'a'
		default:
			c = '0'
		}
		if c != previous {
			changes++
		}
		previous = c
	}
	return upper*6 >= len(run) && lower*6 >= len(run) && changes*5 >= len(run)*2
}

// isPublic accepts a name, also as namespace/name:key, and what is no secret under any name.
func (r *Redactor) isPublic(value string) bool {
	if value == "true" || value == "false" || strings.HasPrefix(value, Marker) {
		return true
	}
	first, rest, qualified := strings.Cut(strings.TrimRight(value, ":."), "/")
	name, _, _ := strings.Cut(rest, ":")
	return r.public[first] && (!qualified || r.public[name])
}

// isWord reports whether value could be a word of a sentence rather than a credential.
func isWord(value string) bool {
	value = strings.TrimRight(value, ":.")
	return len(value) < 8 || len(value) < 20 && !strings.ContainsAny(value, "0123456789")
}
