package convert

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
)

var update = flag.Bool("update", false, "rewrite the expected results")

func convertText(text string) (*File, error) {
	files, err := Files([]string{input.Stdin}, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each archive is a folder as someone keeps it, followed by "want": the notes and the text of each file, or the errors.
func TestFolders(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/cases/*.txtar")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, dir, want := must(txtar.ParseFile(path)), t.TempDir(), ""
			if last := archive.Files[len(archive.Files)-1]; last.Name == "want" {
				want, archive.Files = string(last.Data), archive.Files[:len(archive.Files)-1]
			}
			if err := txtar.Write(archive, dir); err != nil {
				t.Fatal(err)
			}
			var report strings.Builder
			files, err := Files([]string{dir}, nil)
			if err != nil {
				fmt.Fprintln(&report, err)
			}
			for _, f := range files {
				fmt.Fprintf(&report, "==> %s\n", f.Path)
				for _, n := range f.Notes {
					fmt.Fprintf(&report, "%d: %s %s: %s\n", n.Line, n.Type, n.Field, n.Message)
				}
				if len(f.Objects) > 0 {
					report.WriteString(f.Text)
				}
				if err := f.Write(); err != nil {
					t.Fatal(err)
				}
			}
			got := filepath.ToSlash(strings.ReplaceAll(report.String(), dir+string(filepath.Separator), ""))
			if *update {
				archive.Files = append(archive.Files, txtar.File{Name: "want", Data: []byte(got)})
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			again, _ := Files([]string{dir}, nil)
			if slices.ContainsFunc(again, func(f *File) bool { return len(f.Objects) > 0 }) {
				t.Error("a second run converted something")
			}
		})
	}
}

// The v1beta2 files are what the operator's webhook made of the v1beta1 ones, with the server's defaults.
func TestSameAsTheWebhook(t *testing.T) {
	serverDefaults := map[string][]any{
		"bindPort": {3900.0, 3902.0, 3903.0, 3904.0}, "rpcBindPort": {3901.0}, "imagePullPolicy": {"IfNotPresent"}, "layoutPolicy": {"Auto"},
		"consistencyMode": {"consistent"}, "factor": {3.0}, "type": {"PersistentVolumeClaim"}, "whenDeleted": {"Retain"}, "whenScaled": {"Retain"},
	}
	for _, path := range must(filepath.Glob("testdata/server/*.v1beta1.yaml")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text := must(convertText(string(must(os.ReadFile(path))))).Text
			if strings.Contains(text, "info/v1beta2-") || !strings.Contains(text, "apiVersion: "+v1beta2+"\n") {
				t.Errorf("wrong version, or a conversion annotation remains:\n%s", text)
			}
			got, want := leaves(text), leaves(string(must(os.ReadFile(strings.Replace(path, "v1beta1", "v1beta2", 1)))))
			for field, value := range want {
				name := field[strings.LastIndex(field, ".")+1:]
				defaulted := value == false || slices.Contains(serverDefaults[name], value) || field == "spec.webApi.enabled" || field == "spec.webApi.rootDomain"
				if _, written := got[field]; !written && defaulted {
					delete(want, field)
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-webhook +ours)\n%s", diff)
			}
		})
	}
}

// leaves flattens a manifest's spec as Kubernetes would read it.
func leaves(manifest string) map[string]any {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		panic(err)
	}
	found := map[string]any{}
	var visit func(string, any)
	visit = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				visit(path+"."+key, inner)
			}
		case []any:
			for i, inner := range v {
				visit(fmt.Sprint(path, "[", i, "]"), inner)
			}
		default:
			if found[path] = v; strings.HasSuffix(path, "Timeout") {
				found[path] = must(time.ParseDuration(v.(string)))
			}
		}
	}
	visit("spec", object["spec"])
	return found
}

func TestWriteKeepsHowTheFileWasSaved(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/server/storage-minimal.v1beta1.yaml")))
	converted := must(convertText(clean)).Text
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"byte order mark":  func(s string) string { return byteOrderMark + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"empty documents":  func(s string) string { return "---\n---\n# nothing\n--- # next\n" + s + "...\n---\n" },
	} {
		t.Run(name, func(t *testing.T) {
			path, link := filepath.Join(t.TempDir(), "cluster.yaml"), filepath.Join(t.TempDir(), "link.yaml")
			if err := os.WriteFile(path, []byte(save(clean)), 0o640); err != nil {
				t.Fatal(err)
			}
			mode := must(os.Stat(path)).Mode()
			if err := os.Symlink(path, link); err != nil {
				t.Fatal(err)
			}
			if err := must(Files([]string{link}, nil))[0].Write(); err != nil {
				t.Fatal(err)
			}
			if got := string(must(os.ReadFile(path))); got != save(converted) || must(os.Stat(path)).Mode() != mode {
				t.Errorf("got %q, mode %v", got, must(os.Stat(path)).Mode())
			}
		})
	}
}

func FuzzConvert(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/cases/*.txtar")) {
		for _, file := range must(txtar.ParseFile(path)).Files {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := convertText(text)
		if err != nil || len(once.Objects) == 0 {
			return
		}
		if twice, err := convertText(once.Text); err != nil || twice.Text != once.Text {
			t.Errorf("a second run differs (%v) from\n%s", err, once.Text)
		}
	})
}
