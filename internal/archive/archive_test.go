package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"
	"golang.org/x/text/encoding/unicode"
)

const content = `{"items":["one","two"]}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, recipients ...age.Recipient) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.tgz")
	w := must(Create(path, Backup, time.Unix(1e9, 0), recipients))
	defer w.Discard()
	if err := w.Add("objects/a.json", []byte(content)); err != nil {
		t.Fatal(err)
	}
	must(w.Commit())
	return path
}

func read(data []byte, identities ...age.Identity) (*Archive, error) {
	return Read(bytes.NewReader(data), func() ([]age.Identity, error) { return identities, nil })
}

func wantContent(t *testing.T, data []byte, identities ...age.Identity) {
	t.Helper()
	if !Detect(bufio.NewReader(bytes.NewReader(data))) {
		t.Error("not detected as an archive")
	}
	got, err := read(data, identities...)
	if err != nil {
		t.Fatal(err)
	}
	if string(got.Files["objects/a.json"]) != content || got.Kind != Backup || got.TakenAt.Unix() != 1e9 {
		t.Errorf("read back %+v", got)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestOrdinaryToolsOpenAndRepackIt(t *testing.T) {
	path := write(t)
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode %o", mode)
	}
	script := exec.Command("sh", "-ec", `tar xzf a.tgz; cd garage-backup; shasum -a 256 -c SHA256SUMS 2>/dev/null || sha256sum -c SHA256SUMS
		touch .DS_Store; tar czf ../inside.tgz .; cd ..; tar cf plain.tar garage-backup`)
	script.Dir = filepath.Dir(path)
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"a.tgz", "inside.tgz", "plain.tar"} {
		wantContent(t, must(os.ReadFile(filepath.Join(script.Dir, name))))
	}
}

func TestNeverReplacesAFileAndLeavesNothingBehind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.tgz")
	w := must(Create(path, Backup, time.Now(), nil))
	if _, err := os.Stat(path); err == nil {
		t.Error("the archive has its name before it is whole")
	}
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := w.Commit()
	wantError(t, err, "already exists")
	w.Discard()
	_, err = Create(path, Backup, time.Now(), nil)
	wantError(t, err, "already exists")
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 || string(must(os.ReadFile(path))) != "mine" {
		t.Errorf("the folder holds %v", left)
	}
}

func TestEncryption(t *testing.T) {
	mine, other := must(age.GenerateHybridIdentity()), must(age.GenerateHybridIdentity())
	data := must(os.ReadFile(write(t, mine.Recipient())))
	wantContent(t, data, other, mine)
	_, err := read(data, other, Passphrase(func() (string, error) { panic("asked for a passphrase that cannot help") }))
	wantError(t, err, "opens it")

	var armored bytes.Buffer
	text := armor.NewWriter(&armored)
	must(text.Write(data))
	must(0, text.Close())
	wantContent(t, bytes.ReplaceAll(armored.Bytes(), []byte("\n"), []byte("\r\n")), mine)

	recipient := must(age.NewScryptRecipient("open sesame"))
	recipient.SetWorkFactor(8)
	data = must(os.ReadFile(write(t, recipient)))
	wantContent(t, data, Passphrase(func() (string, error) { return "open sesame", nil }))
	_, err = read(data, Passphrase(func() (string, error) { return "open barley", nil }))
	wantError(t, err, "opens it")
	_, err = read(data, Passphrase(func() (string, error) { return "", errors.New("no terminal") }))
	if err == nil || err.Error() != "no terminal" {
		t.Errorf("got %v", err)
	}
}

func TestKeyFiles(t *testing.T) {
	identity := must(age.GenerateHybridIdentity())
	text := "# created: today\r\n" + identity.String() + " \r\n"
	path := filepath.Join(t.TempDir(), "key.txt")
	for _, saved := range []string{text, "\ufeff" + text, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))} {
		must(0, os.WriteFile(path, []byte(saved), 0o600))
		if got, err := Identities([]string{path}); err != nil || len(got) != 1 {
			t.Errorf("%q: %v", saved[:6], err)
		}
	}
	for _, mistake := range []string{path, identity.String()} {
		if _, err := Recipients([]string{mistake}); err == nil || strings.Contains(err.Error(), identity.String()[20:]) {
			t.Errorf("a private key as the recipient gave %v", err)
		}
	}
}

func TestEveryCutAndFlipIsCaught(t *testing.T) {
	identity := must(age.GenerateX25519Identity()) //nolint:staticcheck // its header is short enough to cut everywhere
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range [][]byte{must(os.ReadFile(write(t))), must(os.ReadFile(write(t, identity.Recipient())))} {
		for at := range data {
			if _, err := read(data[:at], identity); err == nil {
				t.Fatalf("accepted the first %d of %d bytes", at, len(data))
			}
			flipped := bytes.Clone(data)
			flipped[at] ^= 1 << random.IntN(8)
			// gzip does not check its own time stamp, nor padding bits.
			if got, err := read(flipped, identity); err == nil && string(got.Files["objects/a.json"]) != content {
				t.Fatalf("a flip at %d changed the content unnoticed", at)
			}
		}
	}
}

// repack returns the archive with each file passed through change; nil drops it.
func repack(t *testing.T, change func(name string, data []byte) []byte, extra ...*tar.Header) []byte {
	var out bytes.Buffer
	members, packed := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(write(t))))))), tar.NewWriter(&out)
	for member, err := members.Next(); err == nil; member, err = members.Next() {
		if data := change(filepath.Base(member.Name), must(io.ReadAll(members))); data != nil {
			member.Size = int64(len(data))
			must(0, packed.WriteHeader(member))
			must(packed.Write(data))
		}
	}
	for _, member := range extra {
		must(0, packed.WriteHeader(member))
	}
	_ = packed.Close() // fails where a header promises more than there is
	return out.Bytes()
}

func TestRefusals(t *testing.T) {
	set := func(file, text string) func(string, []byte) []byte {
		return func(name string, data []byte) []byte {
			switch {
			case name != file:
				return data
			case text == "":
				return nil
			}
			return []byte(text)
		}
	}
	for want, data := range map[string][]byte{
		"format 2, and this":             repack(t, set(headerFile, `{"format":2,"takenAt":{"new":"shape"}}`)),
		"does not match its checksum":    repack(t, set("a.json", "{}")),
		`"objects/a.json" is missing`:    repack(t, set("a.json", "")),
		"SHA256SUMS is missing":          repack(t, set(checksumFile, "")),
		"not a backup or report":         repack(t, set(headerFile, "")),
		"has no checksum":                repack(t, set("", ""), &tar.Header{Name: "garage-backup/objects/b.json"}),
		"twice":                          repack(t, set("", ""), &tar.Header{Name: "garage-backup/objects/a.json"}),
		"limit of 64 MiB for one file":   repack(t, set("", ""), &tar.Header{Name: "garage-backup/huge", Size: 1 << 32}),
		"written by kubectl garage":      []byte("apiVersion: v1\n"),
		"truncated: it ends too early":   must(os.ReadFile(write(t)))[:200],
		"its archive.json is unreadable": repack(t, set(headerFile, "{")),
	} {
		_, err := read(data)
		wantError(t, err, want)
	}
}

func TestLimitsAddUp(t *testing.T) {
	wantError(t, (&budget{size: MaxSize - 1}).spend("a", 2), "limit of 1.0 GiB")
	wantError(t, (&budget{files: MaxFiles}).spend("a", 0), "limit of 100000 files")
}

func FuzzRead(f *testing.F) {
	f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(write(f)))))))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := read(data); err == nil && got.Format != Format {
			t.Errorf("accepted format %d", got.Format)
		}
	})
}
