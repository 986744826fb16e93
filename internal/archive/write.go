package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/gzip"
)

// Writer streams files into a hidden temporary file, which Commit gives its name. Add is safe for concurrent use.
type Writer struct {
	path   string
	header Header
	temp   *os.File
	// finish flushes the layers, outermost first.
	finish []func() error

	mu     sync.Mutex
	tar    *tar.Writer
	sums   bytes.Buffer
	budget budget
}

// CheckFree fails if something already has the name. It lets a command refuse before it asks for a passphrase.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return taken(path)
	}
	return nil
}

func taken(path string) error {
	return fmt.Errorf("%s already exists, and an archive never replaces a file: choose another name", path)
}

// Create starts an archive, encrypted if there are recipients. The caller must defer Discard.
func Create(path string, kind Kind, takenAt time.Time, recipients []age.Recipient) (*Writer, error) {
	if err := CheckFree(path); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".garage-*.partial") // mode 0600
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	w := &Writer{path: path, temp: temp, header: Header{Format: Format, Kind: kind, TakenAt: takenAt.UTC().Truncate(time.Second)}}
	if err := w.start(recipients); err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

func (w *Writer) start(recipients []age.Recipient) error {
	buffered := bufio.NewWriterSize(w.temp, 64<<10)
	var sealed io.Writer = buffered
	seal := func() error { return nil }
	if len(recipients) > 0 {
		encrypted, err := age.Encrypt(buffered, recipients...)
		if err != nil {
			return fmt.Errorf("cannot encrypt %s: %w", w.path, err)
		}
		sealed, seal = encrypted, encrypted.Close
	}
	zip, err := gzip.NewWriterLevel(sealed, gzip.BestSpeed)
	if err != nil {
		return err
	}
	w.tar = tar.NewWriter(zip)
	w.finish = []func() error{w.tar.Close, zip.Close, seal, buffered.Flush, w.temp.Sync, w.temp.Close}
	return w.AddJSON(headerFile, w.header)
}

// Add writes one file. It does not keep data.
func (w *Writer) Add(name string, data []byte) error {
	sum := sha256.Sum256(data)
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(&w.sums, "%x  %s\n", sum, name)
	return w.write(name, data)
}

// AddJSON writes value as an indented JSON file.
func (w *Writer) AddJSON(name string, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return w.Add(name, append(data, '\n'))
}

func (w *Writer) write(name string, data []byte) error {
	err := w.budget.spend(name, int64(len(data)))
	if err == nil {
		// One folder holds everything, so that unpacking does not spill into the current one.
		name = "garage-" + string(w.header.Kind) + "/" + name
		err = w.tar.WriteHeader(&tar.Header{Name: name, Size: int64(len(data)), Mode: 0o600, ModTime: w.header.TakenAt})
	}
	if err == nil {
		_, err = w.tar.Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", w.path, err)
	}
	return nil
}

// Commit adds the checksums, puts the archive in place and returns its size.
func (w *Writer) Commit() (int64, error) {
	if err := w.write(checksumFile, w.sums.Bytes()); err != nil {
		return 0, err
	}
	for _, step := range w.finish {
		if err := step(); err != nil {
			return 0, fmt.Errorf("cannot write %s: %w", w.path, err)
		}
	}
	info, err := os.Stat(w.temp.Name())
	if err != nil {
		return 0, err
	}
	// Unlike a rename, a link fails if the name was taken in the meantime. FAT and some network shares have no links.
	if os.Link(w.temp.Name(), w.path) == nil {
		return info.Size(), nil
	}
	reserved, err := os.OpenFile(w.path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return 0, taken(w.path)
	}
	if err != nil {
		return 0, err
	}
	return info.Size(), errors.Join(reserved.Close(), os.Rename(w.temp.Name(), w.path))
}

// Discard removes the temporary file. After Commit the archive stays.
func (w *Writer) Discard() {
	_ = w.temp.Close()
	_ = os.Remove(w.temp.Name())
}
