package diff

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// A kind is the way Garage reads a value.
type kind int

const (
	text kind = iota
	boolean
	integer
	section  // a table, switched by a boolean field
	presence // a table, switched by the presence of a field
	credential
	directory
	disks
	engine
	listener
	address
	subnet
	domain
	endpoint
	set
	labels
	size
	mapSize
	milliseconds
	interval
	compression
)

var errType = errors.New("Garage does not accept a value of this type here") //nolint:staticcheck // a name

// canonical returns the one spelling shared by all values that mean the same, in the type of the spec field that
// holds it.
func (k kind) canonical(raw any) (any, error) {
	switch k {
	case boolean, section, presence:
		return as[bool](raw)
	case integer:
		return as[int64](raw)
	case milliseconds:
		n, err := as[int64](raw)
		if err != nil || n < 0 || n > math.MaxInt64/int64(time.Millisecond) {
			return nil, errors.New("not a number of milliseconds")
		}
		return (time.Duration(n) * time.Millisecond).String(), nil
	case size, mapSize:
		n, err := parseSize(raw)
		if k == mapSize {
			// LMDB takes whole pages, and 0 stands for 1 TiB.
			if n == 0 {
				n = 1 << 40
			}
			n -= n % 4096
		}
		return formatSize(n), err
	case compression:
		if n, ok := raw.(int64); ok {
			return strconv.FormatInt(n, 10), nil
		}
		if s, _ := raw.(string); strings.EqualFold(s, "none") {
			return "none", nil
		}
		return nil, errors.New(`not a number or "none"`)
	case set:
		return stringSet(raw)
	case labels:
		table, err := as[map[string]any](raw)
		if err == nil {
			_, err = stringSet(slices.Collect(maps.Values(table)))
		}
		return table, err
	case disks:
		list, err := parseDisks(raw)
		return slices.Sorted(maps.Keys(list)), err
	}
	s, err := as[string](raw)
	if err != nil {
		return nil, err
	}
	return k.canonicalString(s)
}

func (k kind) canonicalString(s string) (string, error) {
	switch k {
	case directory:
		return path.Clean(s), nil
	case engine:
		switch s {
		case "heed":
			return "lmdb", nil
		case "sqlite3", "rusqlite":
			return "sqlite", nil
		}
	case listener, address:
		if socket, err := netip.ParseAddrPort(s); err == nil {
			return socket.String(), nil
		}
		if k == address {
			return strings.ToLower(s), nil
		}
		return strings.TrimPrefix(s, "unix://"), nil
	case subnet:
		prefix, err := netip.ParsePrefix(s)
		if err != nil {
			return "", errors.New("not a subnet")
		}
		return prefix.Masked().String(), nil
	case domain:
		return "." + strings.TrimLeft(s, "."), nil
	case interval:
		d, err := parseInterval(s)
		return formatInterval(d), err
	}
	return s, nil
}

// fromSpec turns the value of a spec field into what the operator writes in garage.toml.
func (k kind) fromSpec(value any) any {
	if n, ok := value.(float64); ok {
		value = int64(n)
	}
	s, isString := value.(string)
	switch {
	case k == presence:
		return true
	case !isString:
	case k == size, k == mapSize:
		if q, err := api.ParseQuantity(s); err == nil {
			return q.Value()
		}
	case k == milliseconds:
		if d, err := time.ParseDuration(s); err == nil {
			return d.Milliseconds()
		}
	case k == compression:
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n
		}
	}
	return value
}

// show spells a canonical value for people.
func (k kind) show(value any) string {
	switch v := value.(type) {
	case nil:
		return "not set"
	case bool:
		if k == section || k == presence {
			return map[bool]string{true: "on", false: "off"}[v]
		}
	case string:
		if k == endpoint {
			return maskURL(v)
		}
		if v != "" {
			return v
		}
	case []string:
		if len(v) == 0 {
			return "none"
		}
		return strings.Join(v, ", ")
	}
	spelled, _ := json.Marshal(value)
	return string(spelled)
}

func as[T any](raw any) (T, error) {
	value, ok := raw.(T)
	if !ok {
		return value, errType
	}
	return value, nil
}

func stringSet(raw any) ([]string, error) {
	list, err := as[[]any](raw)
	members := make([]string, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		members[i], err = as[string](list[i])
	}
	slices.Sort(members)
	return slices.Compact(members), err
}

// parseDisks returns the entries of data_dir by their path.
func parseDisks(raw any) (map[string]map[string]any, error) {
	var entries []map[string]any
	switch v := raw.(type) {
	case string:
		entries = []map[string]any{{"path": v}}
	case []map[string]any:
		entries = v
	case []any:
		for _, item := range v {
			entry, _ := item.(map[string]any)
			entries = append(entries, entry)
		}
	default:
		return nil, errType
	}
	byPath := map[string]map[string]any{}
	for _, entry := range entries {
		dir, ok := entry["path"].(string)
		if !ok {
			return nil, errors.New("an entry has no path")
		}
		byPath[path.Clean(dir)] = entry
	}
	return byPath, nil
}
