// Package redact removes secrets from Kubernetes objects and from text, in three ways: by place (fields that hold
// secrets), by value (every copy of what those fields held, also encoded) and by shape (what looks like a credential,
// for the secrets that could not be read).
package redact

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Marker begins every placeholder.
const Marker = "REDACTED-"

// A value is hunted down everywhere only from these lengths. Shorter ones, such as "true" or "garage", would take
// ordinary words with them; they are still removed where they stand.
const (
	minCredential = 6  // from a field whose name says that it is a credential
	minOther      = 12 // from a field that may hold anything
)

// Redactor must learn every object and text before the first call of Object or Text. From then on it is safe for concurrent use.
type Redactor struct {
	salt     []byte
	secrets  map[string]bool // true for a credential, false for a value that only may be one
	names    map[string]bool
	public   map[string]bool // names and IDs, which no shape may hide
	replacer func() *strings.Replacer
}

// New returns a Redactor that knows no values yet.
func New() *Redactor {
	r := &Redactor{salt: []byte(rand.Text()), secrets: map[string]bool{}, names: map[string]bool{}, public: map[string]bool{}}
	r.replacer = sync.OnceValue(r.buildReplacer)
	return r
}

// Text returns s without the known values and without what looks like a credential.
func (r *Redactor) Text(s string) string {
	if len(s) < minCredential {
		return s
	}
	return r.hideShapes(r.replacer().Replace(s))
}

// placeholder is the same for equal values, so that a reader can still tell whether two copies agree. The salt is
// thrown away, so a guess cannot be tested against it.
func (r *Redactor) placeholder(value string) string {
	if strings.HasPrefix(value, Marker) {
		return value
	}
	mac := hmac.New(sha256.New, r.salt)
	mac.Write([]byte(strings.TrimSpace(value)))
	return Marker + hex.EncodeToString(mac.Sum(nil)[:4])
}

func (r *Redactor) learnValue(name, value string) {
	shortest := minOther
	if isCredentialName(name) {
		shortest = minCredential
	} else if isAddressName(name) && !strings.Contains(value, "@") {
		return
	}
	value = strings.TrimSpace(value)
	if len(value) >= shortest {
		r.secrets[value] = r.secrets[value] || isCredentialName(name)
	}
	// A file in a Secret is quoted by the line or by the setting, seldom whole.
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= minOther && !strings.ContainsAny(strings.TrimRight(line, "="), " =:[") {
				r.secrets[line] = true
			}
		}
	}
	r.LearnText(value)
}

func (r *Redactor) buildReplacer() *strings.Replacer {
	placeholders := map[string]string{}
	names := strings.Join(slices.Collect(maps.Keys(r.names)), "\x00")
	for secret, credential := range r.secrets {
		if !isHexKey(secret) && (r.public[secret] || !credential && strings.Contains(names, secret)) {
			continue // the name of an object, or a part of one, as in SERVICE=garage-storage
		}
		placeholder := r.placeholder(secret)
		for _, form := range encodings(secret) {
			placeholders[form] = placeholder
		}
	}
	// The replacer takes the first match, and one secret may begin with another.
	longestFirst := slices.SortedFunc(maps.Keys(placeholders), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	pairs := make([]string, 0, 2*len(placeholders))
	for _, form := range longestFirst {
		pairs = append(pairs, form, placeholders[form])
	}
	return strings.NewReplacer(pairs...)
}

// encodings lists the spellings under which a secret travels.
func encodings(secret string) []string {
	quoted := strconv.Quote(secret)
	forms := []string{secret, quoted[1 : len(quoted)-1], url.QueryEscape(secret), hex.EncodeToString([]byte(secret))}
	plain := [][]byte{[]byte(secret)}
	if isHexKey(secret) {
		key, _ := hex.DecodeString(secret)
		forms, plain = append(forms, strings.ToUpper(secret), strings.ToLower(secret)), append(plain, key)
	}
	for _, data := range plain {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			forms = append(forms, alphabet.EncodeToString(data))
			// Inside a longer text the secret starts at any of three offsets. Only the characters that depend on
			// nothing around it are the same every time.
			for offset := range 3 {
				encoded := alphabet.EncodeToString(append(make([]byte, offset), data...))
				forms = append(forms, encoded[(offset*8+5)/6:(offset+len(data))*8/6])
			}
		}
	}
	return forms
}

func isHexKey(s string) bool {
	return len(s) == 64 && strings.Trim(s, "0123456789abcdefABCDEF") == ""
}
