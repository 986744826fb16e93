package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	"github.com/klauspost/compress/gzip"
)

// Archive is an archive that was read to its end and matches its checksums.
type Archive struct {
	Header
	Files map[string][]byte
}

// Unlock supplies the identities for an encrypted archive. It is called only for one.
type Unlock func() ([]age.Identity, error)

const (
	ageMagic  = "age-encryption.org/"
	gzipMagic = "\x1f\x8b"
	// tarSlack is what tar adds to the files' own size, at most: headers and padding.
	tarSlack = MaxFiles * 2048
)

// ErrNotArchive is returned for a file that was never an archive, as opposed to a damaged one.
var ErrNotArchive = errors.New("not a backup or report written by kubectl garage")

// Detect reports whether r begins like an archive, without consuming it.
func Detect(r *bufio.Reader) bool {
	start, _ := r.Peek(r.Size())
	if zip, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		start, _ = io.ReadAll(io.LimitReader(zip, 512))
	}
	return isTar(start) || bytes.HasPrefix(start, []byte(ageMagic)) || bytes.HasPrefix(start, []byte(armor.Header))
}

func isTar(start []byte) bool { return len(start) >= 262 && string(start[257:262]) == "ustar" }

func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic))
	return string(start) == magic
}

// Read unpacks an archive into memory. It also takes one that was decrypted, armored, gunzipped or packed again with
// ordinary tools.
func Read(source io.Reader, unlock Unlock) (*Archive, error) {
	r := bufio.NewReader(source)
	if startsWith(r, armor.Header) {
		r = bufio.NewReader(armor.NewReader(r))
	}
	if startsWith(r, ageMagic) {
		plain, err := decrypt(r, unlock)
		if err != nil {
			return nil, err
		}
		r = bufio.NewReader(plain)
	}
	if startsWith(r, gzipMagic) {
		zip, err := gzip.NewReader(r)
		if err != nil {
			return nil, damaged(err)
		}
		r = bufio.NewReader(zip)
	}
	if start, err := r.Peek(512); !isTar(start) {
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, damaged(err)
		}
		return nil, ErrNotArchive
	}
	return unpack(io.LimitReader(r, MaxSize+tarSlack))
}

func decrypt(r io.Reader, unlock Unlock) (io.Reader, error) {
	identities, err := unlock()
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(r, identities...)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return nil, errors.New("it is encrypted, and no --identity or passphrase that was given opens it")
	}
	if asked, ok := errors.AsType[passphraseError](err); ok {
		return nil, asked.error
	}
	if err != nil {
		return nil, damaged(err)
	}
	return plain, nil
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the archive is truncated: it ends too early")
	}
	return fmt.Errorf("the archive is damaged or truncated: %w", err)
}

func unpack(r io.Reader) (*Archive, error) {
	var (
		archive Archive
		root    string
		spent   budget
		files   = map[string][]byte{}
		members = tar.NewReader(r)
	)
	for {
		member, err := members.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, damaged(err)
		}
		name := path.Clean(member.Name)
		if err := spent.spend(name, member.Size); err != nil {
			return nil, err
		}
		if member.Typeflag != tar.TypeReg || strings.HasPrefix(path.Base(name), ".") { // macOS adds ._* and .DS_Store
			continue
		}
		data := make([]byte, member.Size)
		if _, err := io.ReadFull(members, data); err != nil {
			return nil, damaged(err)
		}
		if _, twice := files[name]; twice {
			return nil, damaged(fmt.Errorf("it holds %q twice", name))
		}
		files[name] = data
		if folder, base := path.Split(name); base == headerFile {
			root = folder
			if archive.Header, err = parseHeader(data); err != nil {
				return nil, err
			}
		}
	}
	// gzip and age check their last block only when it is read.
	if _, err := io.Copy(io.Discard, r); err != nil {
		return nil, damaged(err)
	}
	if archive.Format == 0 {
		return nil, ErrNotArchive
	}
	var err error
	if archive.Files, err = checked(files, root); err != nil {
		return nil, damaged(err)
	}
	return &archive, nil
}

func parseHeader(data []byte) (Header, error) {
	var header Header
	err := json.Unmarshal(data, &header)
	switch {
	case header.Format > Format:
		return header, fmt.Errorf("the archive has format %d, and this kubectl garage reads up to format %d: upgrade the plugin", header.Format, Format)
	case err != nil || header.Format < 1:
		return header, damaged(fmt.Errorf("its %s is unreadable", headerFile))
	}
	return header, nil
}

// checked returns the files by their names below root, if they are exactly those that the checksums list.
func checked(files map[string][]byte, root string) (map[string][]byte, error) {
	sums, ok := files[root+checksumFile]
	if !ok {
		return nil, fmt.Errorf("%s is missing", checksumFile)
	}
	delete(files, root+checksumFile)
	listed := make(map[string][]byte, len(files))
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		name = path.Clean(name)
		data, ok := files[root+name]
		if !ok {
			return nil, fmt.Errorf("%q is missing", name)
		}
		if fmt.Sprintf("%x", sha256.Sum256(data)) != sum {
			return nil, fmt.Errorf("%q does not match its checksum", name)
		}
		listed[name] = data
		delete(files, root+name)
	}
	for name := range files {
		return nil, fmt.Errorf("%q has no checksum", name)
	}
	return listed, nil
}
