package diff

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/api/resource"
)

// parseSize reads a size as Garage does: "1M" is a million bytes, and only "1MiB" is 1048576.
func parseSize(raw any) (int64, error) {
	if n, ok := raw.(int64); ok && n >= 0 {
		return n, nil
	}
	if s, ok := raw.(string); ok && !strings.Contains(s, ",") {
		if n, err := humanize.ParseBytes(s); err == nil && n <= math.MaxInt64 {
			return int64(n), nil
		}
	}
	return 0, errors.New("not a size")
}

// formatSize spells a size as the shorter of its two Kubernetes quantities.
func formatSize(n int64) string {
	binary, decimal := resource.NewQuantity(n, resource.BinarySI).String(), resource.NewQuantity(n, resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

// intervalUnits are matched by prefix, so the order settles that "m" is a minute and "mo" a month.
var intervalUnits = []struct {
	name   string
	length time.Duration
}{
	{"seconds", time.Second}, {"secs", time.Second}, {"minutes", time.Minute}, {"mins", time.Minute},
	{"hours", time.Hour}, {"hrs", time.Hour}, {"days", 24 * time.Hour}, {"weeks", 7 * 24 * time.Hour},
	{"months", month}, {"years", 12 * month}, {"yrs", 12 * month},
	{"milliseconds", time.Millisecond}, {"msecs", time.Millisecond},
	{"microseconds", time.Microsecond}, {"usecs", time.Microsecond},
	{"nanoseconds", time.Nanosecond}, {"nsecs", time.Nanosecond},
}

const month = 2629746 * time.Second // a twelfth of the mean Gregorian year

var errInterval = errors.New("not a duration")

// parseInterval reads a duration as Garage does: "6h", "360 min", "1 day, 2 hours", or a number of seconds.
func parseInterval(s string) (time.Duration, error) {
	var total float64
	rest := strings.TrimSpace(s)
	for {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		number, err := strconv.ParseFloat(rest[:len(rest)-len(afterNumber)], 64)
		if err != nil {
			return 0, errInterval
		}
		word := strings.TrimLeft(afterNumber, " ")
		rest = strings.TrimLeftFunc(word, unicode.IsLetter)
		unit := intervalUnit(word[:len(word)-len(rest)])
		if total += number * float64(unit); unit == 0 || total >= math.MaxInt64 {
			return 0, errInterval
		}
		if rest = strings.TrimLeft(rest, " ,"); rest == "" {
			return time.Duration(total).Round(time.Second), nil
		}
	}
}

func intervalUnit(word string) time.Duration {
	if word == "M" {
		return month
	}
	for _, unit := range intervalUnits {
		if strings.HasPrefix(unit.name, strings.ToLower(word)) {
			return unit.length
		}
	}
	return 0
}

func formatInterval(d time.Duration) string {
	switch {
	case d%time.Hour == 0:
		return strconv.FormatInt(int64(d/time.Hour), 10) + "h"
	case d%time.Minute == 0:
		return strconv.FormatInt(int64(d/time.Minute), 10) + "m"
	}
	return strconv.FormatInt(int64(d/time.Second), 10) + "s"
}
