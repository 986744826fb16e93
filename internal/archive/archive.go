// Package archive is the container that backups and reports share: a gzipped tar file with a format version and
// checksums, optionally encrypted with age. It knows nothing about what the files in it mean.
package archive

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// Format is the version this program writes, and the newest it reads.
const Format = 1

// Limits hold for writing too, so that no archive is written that could not be read back.
const (
	MaxSize     = 1 << 30 // all files, unpacked
	MaxFileSize = 64 << 20
	MaxFiles    = 100_000
)

const (
	headerFile   = "archive.json"
	checksumFile = "SHA256SUMS"
)

// Kind says what an archive is for.
type Kind string

// The kinds of archive.
const (
	Backup Kind = "backup"
	Report Kind = "report"
)

// Header is the first file of an archive. Its fields keep their meaning in every format.
type Header struct {
	Format  int       `json:"format"`
	Kind    Kind      `json:"kind"`
	TakenAt time.Time `json:"takenAt"`
}

// budget counts files against the limits.
type budget struct {
	files int
	size  int64
}

func (b *budget) spend(name string, size int64) error {
	if size > MaxFileSize {
		return fmt.Errorf("%q unpacks to %s, past the limit of %s for one file", name, humanize.IBytes(uint64(size)), humanize.IBytes(MaxFileSize))
	}
	b.files++
	b.size += size
	switch {
	case b.size > MaxSize:
		return fmt.Errorf("it unpacks past the limit of %s", humanize.IBytes(MaxSize))
	case b.files > MaxFiles:
		return fmt.Errorf("it holds more than the limit of %d files", MaxFiles)
	}
	return nil
}
