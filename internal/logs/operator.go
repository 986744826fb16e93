package logs

import (
	"regexp"
	"strings"
)

// OperatorFilter narrows the operator's log, in its JSON or its console format, to the objects
// that ours accepts. Errors and crashes that name no object are kept, since they concern every cluster.
func OperatorFilter(ours func(kind, namespace, name string) bool) func(text string) bool {
	var (
		object  = regexp.MustCompile(`"(Garage[A-Za-z]+)": ?\{"name": ?"([^"]*)", ?"namespace": ?"([^"]*)"\}`)
		entry   = regexp.MustCompile(`^(\{|\d{4}[-/]\d\d[-/]\d\d|[IWEF]\d{4} |(DEBUG|INFO|ERROR)\t)`)
		failure = regexp.MustCompile(`^(\{"level":"(error|dpanic|panic|fatal)"|(\S+\t)?ERROR\t|[EF]\d{4} )`)
		keep    bool
	)
	return func(text string) bool {
		switch about := object.FindStringSubmatch(text); {
		case about != nil:
			keep = ours(about[1], about[3], about[2])
		case entry.MatchString(text):
			keep = failure.MatchString(text)
		case strings.HasPrefix(text, "panic: "), strings.HasPrefix(text, "fatal error: "):
			keep = true
		}
		// Anything else, such as a stack trace, continues the entry before it.
		return keep
	}
}
