package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-garage/kubectl-garage/pkg/cmd"
)

// picture draws a command and its coloured output as a terminal would.
func picture(args ...string) string {
	var out bytes.Buffer
	cmd.Run(context.Background(), "", append(args, "--color=always"), genericiooptions.IOStreams{Out: &out, ErrOut: io.Discard})
	styles := map[string]string{"1": `font-weight="bold"`, "2": `fill="#9198a1"`, "31": `fill="#ff7b72"`, "32": `fill="#3fb950"`, "33": `fill="#d29922"`}
	styled := regexp.MustCompile("\x1b\\[([0-9]+)m(.*?)\x1b\\[[0-9;]*m")
	longProse := regexp.MustCompile(`(?m)^(.{90,108}) (.+)$`)

	lines := strings.Split("$ kubectl garage "+strings.Join(args, " ")+"\n"+strings.TrimSpace(out.String()), "\n")
	var text strings.Builder
	y := 8
	for _, line := range lines {
		if len([]rune(styled.ReplaceAllString(line, "$2"))) > 104 {
			line = longProse.ReplaceAllString(line, "$1\n  $2")
		}
		for row := range strings.SplitSeq(line, "\n") {
			y += 19
			fmt.Fprintf(&text, "<text x=\"14\" y=\"%d\" xml:space=\"preserve\">%s</text>\n", y, styled.ReplaceAllStringFunc(html.EscapeString(strings.ReplaceAll(row, " \x1b[0m", " ")), func(span string) string {
				parts := styled.FindStringSubmatch(span)
				return "<tspan " + styles[parts[1]] + ">" + parts[2] + "</tspan>"
			}))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="860" height="%d" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13" fill="#e6edf3">
<rect width="100%%" height="100%%" rx="6" fill="#0d1117"/>
%s</svg>
`, y+16, &text)
}
