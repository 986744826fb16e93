package annotate

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Value describes the legal values of a request.
type Value struct {
	Syntax  string   `json:"syntax"`
	Choices []string `json:"choices,omitempty"` // every legal value, where they can be listed
	parse   func(string) (string, error)
}

// Normalize returns text as the operator must be given it, or says why it is not legal.
// Admission checks almost no value, and the operator reads some wrong ones as a default.
func (r *Request) Normalize(text string) (string, error) {
	value, err := r.Value.parse(strings.TrimSpace(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", r.Name, err)
	}
	return value, nil
}

func onlyTrue() Value {
	return Value{Syntax: api.True, Choices: []string{api.True}, parse: func(text string) (string, error) {
		if text != "" && !strings.EqualFold(text, api.True) {
			return "", fmt.Errorf("the only value is true, not %q; to take a request back, use --withdraw", text)
		}
		return api.True, nil
	}}
}

// oneOf ignores case and separators, so that Garage's own "block-refs" is the operator's "BlockRefs".
func oneOf(choices ...string) Value {
	return Value{Syntax: strings.Join(choices, ", "), Choices: choices, parse: func(text string) (string, error) {
		bare := strings.NewReplacer("-", "", "_", "").Replace(text)
		for _, choice := range choices {
			if strings.EqualFold(bare, choice) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	}}
}

func token(syntax string) Value {
	return Value{Syntax: syntax, parse: func(text string) (string, error) {
		if text == "" || strings.EqualFold(text, "false") || strings.ContainsFunc(text, isBlankOrControl) {
			return "", fmt.Errorf("the value must be one word, %s, not %q", syntax, text)
		}
		return text, nil
	}}
}

func segments(syntax string) Value {
	return Value{Syntax: syntax, parse: func(text string) (string, error) {
		parts := strings.Split(text, "/")
		if len(parts) != strings.Count(syntax, "/")+1 || slices.Contains(parts, "") || strings.ContainsFunc(text, isBlankOrControl) {
			return "", fmt.Errorf("the value must be %s, not %q", syntax, text)
		}
		return text, nil
	}}
}

func isBlankOrControl(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// parseList normalises each item of a list separated by commas or white space, and drops repeats.
func parseList(text, what string, parse func(string) (string, error)) (string, error) {
	var items []string
	seen := map[string]bool{}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		item, err := parse(field)
		if err != nil {
			return "", err
		}
		if !seen[item] {
			seen[item] = true
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return "", fmt.Errorf("name at least one %s", what)
	}
	return strings.Join(items, ","), nil
}

func parseDigest(text, what string) (string, error) {
	if raw, err := hex.DecodeString(text); err != nil || len(raw) != 32 {
		return "", fmt.Errorf("%q is not a full %s of 64 hex digits", text, what)
	}
	return strings.ToLower(text), nil
}

func parseHashes(text string) (string, error) {
	return parseList(text, "block hash", func(hash string) (string, error) { return parseDigest(hash, "block hash") })
}

func parseAllOrHashes(text string) (string, error) {
	if strings.EqualFold(text, api.True) {
		return api.True, nil
	}
	return parseHashes(text)
}

func parsePeers(text string) (string, error) {
	return parseList(text, "node as ID@HOST:PORT", func(peer string) (string, error) {
		id, address, _ := strings.Cut(peer, "@")
		host, port, err := net.SplitHostPort(address)
		if err != nil || host == "" || strings.ContainsAny(host, "/@") || strings.ContainsFunc(host, isBlankOrControl) {
			return "", fmt.Errorf("%q is not ID@HOST:PORT", peer)
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return "", fmt.Errorf("%q has no port from 1 to 65535", peer)
		}
		id, err = parseDigest(id, "node ID")
		return id + "@" + address, err
	})
}

// parseAge also takes days, which the operator would silently read as 24h.
func parseAge(text string) (string, error) {
	age, err := parseDays(text)
	switch {
	case err != nil:
		return "", fmt.Errorf("%q is not an age such as 7d, 36h or 1d12h", text)
	case age < time.Second:
		return "", errors.New("the age must be at least 1s: the operator reads less as every upload, even those under way")
	case age%time.Hour == 0:
		return fmt.Sprintf("%dh", age/time.Hour), nil
	}
	return age.String(), nil
}

func parseDays(text string) (time.Duration, error) {
	count, rest, found := strings.Cut(text, "d")
	if !found {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(count, 10, 16)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(fmt.Sprintf("%dh%s", days*24, rest))
}
