package upgrade

import (
	"bufio"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"sync"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
	"github.com/kubectl-garage/kubectl-garage/pkg/kube"
)

// loggedRelease serves images named by digest. It is empty once the log has been rotated.
func loggedRelease(ctx context.Context, server inspect.Server, pod Pod) string {
	// Without the right to read the log, the release is unknown.
	line, _ := findInLog(ctx, server, pod, "limitBytes", 16<<10, func(line string) bool { return announcedRelease(line) != "" })
	return announcedRelease(line)
}

var announcement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`garage-operator starting.*?"version": ?"([^"]*)"`) })

func announcedRelease(line string) string {
	if match := announcement().FindStringSubmatch(line); match != nil {
		return releaseName(match[1])
	}
	return ""
}

// findInLog returns the last line that matches, in the part of a Pod's log that one parameter selects.
func findInLog(ctx context.Context, server inspect.Server, pod Pod, param string, value int, match func(string) bool) (string, error) {
	target := kube.Pods.At(pod.Namespace, pod.Name).Sub("log")
	log, err := server.Request(http.MethodGet, target).Param("container", api.OperatorContainer).Param(param, strconv.Itoa(value)).Stream(ctx)
	if err != nil {
		return "", server.Explain(err, "get", target)
	}
	defer func() { _ = log.Close() }()
	lines, last := bufio.NewScanner(log), ""
	for lines.Buffer(nil, 4<<20); lines.Scan(); {
		if match(lines.Text()) {
			last = lines.Text()
		}
	}
	return last, lines.Err()
}
