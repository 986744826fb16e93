// Package input reads users' files as people save them, within stated limits.
package input

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// MaxBytes is the most that a file may hold once unpacked.
const MaxBytes = 512 << 20

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)

// Open opens a file, or standard input for "-".
func Open(name string, stdin io.Reader) (io.ReadCloser, error) {
	if name == Stdin {
		return io.NopCloser(stdin), nil
	}
	return os.Open(name)
}

// Text returns a file's content as UTF-8, unpacked if it is gzipped and with no byte-order mark.
func Text(file io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(file)
	content := io.Reader(buffered)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		content = unpacked
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is cut short")
	}
	if len(text) > MaxBytes {
		return nil, errTooLarge
	}
	return text, err
}

// Documents calls each with the JSON of every non-empty document in YAML or JSON text.
func Documents(text []byte, each func(document []byte) error) error {
	if kubeyaml.IsJSONBuffer(text) {
		if _, err := jsontext.NewDecoder(bytes.NewBuffer(text)).ReadValue(); err == nil && !bytes.Contains(text, []byte("\n---")) {
			return jsonDocuments(text, each)
		}
	}
	if !bytes.Contains(text, []byte("\n")) { // YAML also ends a line at a lone CR, but the reader would not split there
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for n := 1; ; n++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			document, err = toJSON(document, pieceBytes)
		}
		if err == nil && string(document) != "null" {
			err = each(document)
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", n, err)
		}
	}
}

func jsonDocuments(text []byte, each func([]byte) error) error {
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		document, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if end := int(decoder.InputOffset()); err == nil {
			err = each(text[end-len(document) : end : end])
		}
		if err != nil {
			return err
		}
	}
}
