package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Unknown stands for whatever could not be read.
const Unknown = "unknown"

// Age words the time since a moment as kubectl does.
func Age(now, since time.Time) string {
	if since.IsZero() {
		return Unknown
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}

// Bytes words a size in binary units.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Bar draws how much of something is used.
func Bar(used, total int64) string {
	if total <= 0 {
		return Unknown
	}
	share := max(float64(used)/float64(total), 0)
	filled := min(int(share*10+0.5), 10)
	return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", filled), strings.Repeat("░", 10-filled), share*100)
}

// Count words a number of things: "1 node", "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Names lists the first few names and counts the rest.
func Names(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
