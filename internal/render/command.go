package render

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
)

// Command quotes a command line so that pasting it is safe.
func Command(words ...string) string { return shellescape.QuoteCommand(words) }

// Kubectl is a kubectl command in a namespace.
func Kubectl(namespace string, words ...string) string {
	return Command(append(append([]string{"kubectl"}, words...), "-n", namespace)...)
}

// Plugin is one of our own commands in a namespace.
func Plugin(namespace string, words ...string) string {
	return Kubectl(namespace, append([]string{"garage"}, words...)...)
}

// Aim is the flags with which the user chose a cluster and an identity, each quoted with its value.
// A command pasted without them would act on whichever cluster is current.
type Aim []string

// commandPattern matches a command as Command writes it, up to its namespace or else the end of
// its flags. The groups are what introduces it, and those two endings.
var commandPattern = sync.OnceValue(func() *regexp.Regexp {
	const quoted = `'[^']*'|"'"`
	const word, namespace = `(?:[\w@%+=:./-]|,\b|` + quoted + `)+`, `(?:[\w.-]*\w|(?:` + quoted + `)+)`
	return regexp.MustCompile(`(^|: |see |run )?\bkubectl(?: ` + word + `)+?(?:( -n ` + namespace + `)|([,;] | -- |$))`)
})

// Text adds the flags to each kubectl command in a text, unless the text has them already.
func (aim Aim) Text(text string) string {
	if len(aim) == 0 || !strings.Contains(text, "kubectl ") {
		return text
	}
	flags := ""
	for _, flag := range aim {
		if !strings.Contains(text, flag) && !strings.Contains(text, strings.Replace(flag, " ", "=", 1)) {
			flags += " " + flag
		}
	}
	aimed, done := "", 0
	for _, at := range commandPattern().FindAllStringSubmatchIndex(text, -1) {
		introduced, end := at[2] >= 0, at[5]
		if end < 0 && introduced { // without either, it is prose that names the program
			end = at[6]
		}
		if end >= 0 && !strings.HasSuffix(text[:end], " --help") {
			aimed, done = aimed+text[done:end]+flags, end
		}
	}
	return aimed + text[done:]
}

// commandField matches the fields that hold commands, in indented JSON. Others may hold a user's text.
var commandField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:remedy|command|carriesOn|\w+With)": ".*kubectl .*"`)
})

// JSON is Text for the commands in a result that the function JSON wrote. A manifest is the user's, and stays as it is.
func (aim Aim) JSON(document []byte) []byte {
	if len(aim) == 0 || !bytes.Contains(document, []byte("\n  \"apiVersion\": \""+resultVersion+`"`)) {
		return document
	}
	return commandField().ReplaceAllFunc(document, func(field []byte) []byte {
		name, value, _ := strings.Cut(string(field), " ")
		if json.Unmarshal([]byte(value), &value) != nil {
			return field
		}
		var aimed strings.Builder
		_ = JSON(&aimed, aim.Text(value)) // a string written to memory cannot fail
		return []byte(name + " " + strings.TrimSpace(aimed.String()))
	})
}
