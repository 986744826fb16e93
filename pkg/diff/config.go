// Package diff says what two garage.toml files mean to Garage, and how they differ.
package diff

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest garage.toml that Parse reads. Real ones have a few kilobytes.
const MaxSize = 1 << 20

// The TOML decoder's cost grows with the square of the nesting, so that is bounded before it runs.
const (
	maxTables   = 2000
	maxKeyDepth = 100
)

var deepKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`(?m)(^|[{,])[ \t\[]*((\w|-|"[^"\n]*"|'[^'\n]*')+[ \t]*\.[ \t]*){%d}`, maxKeyDepth))
})

// Config is a parsed garage.toml.
type Config struct {
	text string
	// values holds the decoded value of each known key, by its dotted name. A table that is there is true.
	values map[string]any
	// ignored names the keys that Garage does not read.
	ignored []string
}

// Parse reads a garage.toml. Its errors give line and column, and never quote a value.
func Parse(data []byte) (*Config, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("larger than %d MiB, which no garage.toml is", MaxSize>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, err
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > maxTables || strings.Count(text, ".") >= maxKeyDepth && deepKey().MatchString(text) {
		return nil, fmt.Errorf("more than %d tables and lists, or a key of more than %d parts, which no garage.toml has", maxTables, maxKeyDepth)
	}
	var tree map[string]any
	if _, err := toml.Decode(text, &tree); err != nil {
		return nil, syntaxError(text, err)
	}
	c := &Config{text: text, values: map[string]any{}}
	c.collect("", tree)
	if len(c.values) == 0 {
		return nil, errors.New("not a garage.toml: it holds no Garage setting")
	}
	return c, nil
}

func (c *Config) collect(prefix string, table map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		key, value := prefix+toml.Key{name}.String(), table[name]
		s, known := lookup(key)
		inner, isTable := value.(map[string]any)
		switch {
		case isTable && slices.ContainsFunc(settings, func(s setting) bool { return strings.HasPrefix(s.key, key+".") }):
			if s.switchable() {
				c.values[key] = true
			}
			c.collect(key+".", inner)
		case known && !s.switchable(), key == replicationMode, key == RPCSecret+fileSuffix, key == AdminToken+fileSuffix, key == MetricsToken+fileSuffix:
			c.values[key] = value
		default:
			c.ignored = append(c.ignored, key)
		}
	}
}

func syntaxError(text string, err error) error {
	var parse toml.ParseError
	if !errors.As(err, &parse) {
		return fmt.Errorf("not TOML: %w", err)
	}
	at := min(max(parse.Position.Start, 0), len(text))
	start := strings.LastIndexByte(text[:at], '\n') + 1
	line, _, _ := strings.Cut(text[start:], "\n")
	// The decoder quotes the text it stumbled on, which may be a secret that lacks its quotation marks.
	_, value, _ := strings.Cut(line, "=")
	if value == "" {
		value = line
	}
	message := regexp.MustCompile(`"[^"]{3,}"|\S*\d\S{3,}`).ReplaceAllStringFunc(parse.Message, func(quoted string) string {
		if strings.Contains(value, strings.Trim(quoted, `":`)) {
			return "this text"
		}
		return quoted
	})
	if hasPlaceholder(line) {
		message += "; fill in the template's placeholders first"
	}
	return fmt.Errorf("not TOML: line %d, column %d: %s", strings.Count(text[:at], "\n")+1, utf8.RuneCountInString(text[start:at])+1, message)
}

var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[^}]*\}|\{\{.*\}\}|\$\([^)]*\)|(^|[^\w$])\$[A-Z][A-Z0-9_]+\b|__[A-Z][A-Z0-9_]+__`)
})

// hasPlaceholder reports whether some tool still has to fill in a part of value.
func hasPlaceholder(value any) bool {
	switch v := value.(type) {
	case string:
		return strings.ContainsAny(v, "${_") && placeholder().MatchString(v)
	case []any:
		return slices.ContainsFunc(v, hasPlaceholder)
	case []map[string]any:
		return slices.ContainsFunc(v, func(table map[string]any) bool { return hasPlaceholder(table) })
	case map[string]any:
		return hasPlaceholder(slices.Collect(maps.Values(v)))
	}
	return false
}

var (
	secretAssignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)((?:secret|token)["']?[ \t]*=[ \t]*)(""".*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')`)
	})
	urlUser = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/\s"']+@`) })
)

const mask = "<masked>"

func maskURL(text string) string { return urlUser().ReplaceAllString(text, "://"+mask+"@") }

// Masked returns the file as written, with every credential replaced, in comments too.
func (c *Config) Masked() (string, error) {
	text := maskURL(secretAssignment().ReplaceAllString(c.text, `$1"`+mask+`"`))
	masked, err := Parse([]byte(text))
	if err != nil {
		return "", errors.New("cannot mask the secrets in this file")
	}
	for _, s := range settings {
		if value, ok := masked.values[s.key]; ok && s.kind == credential && value != mask {
			return "", fmt.Errorf("cannot mask %s as this file spells it", s.key)
		}
	}
	return text, nil
}
