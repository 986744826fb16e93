package archive

import (
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"

	"github.com/kubectl-garage/kubectl-garage/internal/input"
)

// Recipients parses age public keys, each given literally or as the name of a file that lists them.
func Recipients(values []string) ([]age.Recipient, error) {
	parse := age.ParseRecipients //nolint:staticcheck // its successor refuses the X25519 keys that users have
	var all []age.Recipient
	for _, value := range values {
		var some []age.Recipient
		var err error
		if _, missing := os.Stat(value); missing != nil && strings.HasPrefix(value, "age1") {
			some, err = parse(strings.NewReader(value))
		} else {
			some, err = parseKeyFile(value, parse)
		}
		if err != nil {
			return nil, fmt.Errorf("want an age public key (age1...) or a file of them: %w", err)
		}
		all = append(all, some...)
	}
	return all, nil
}

// Identities reads age identity files, as age-keygen writes them.
func Identities(paths []string) ([]age.Identity, error) {
	var all []age.Identity
	for _, path := range paths {
		some, err := parseKeyFile(path, age.ParseIdentities)
		if err != nil {
			return nil, fmt.Errorf("want a file with an age identity, as age-keygen writes it: %w", err)
		}
		all = append(all, some...)
	}
	return all, nil
}

const privateKeyPrefix = "AGE-SECRET-KEY-"

func parseKeyFile[Key any](path string, parse func(io.Reader) ([]Key, error)) ([]Key, error) {
	if strings.Contains(strings.ToUpper(path), privateKeyPrefix) {
		return nil, fmt.Errorf("got a private key (%s...) on the command line", privateKeyPrefix) // not echoed
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := input.Text(io.LimitReader(file, 1<<20))
	if err != nil {
		return nil, err
	}
	lines := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\n' || c == '\r' })
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	keys, err := parse(strings.NewReader(strings.Join(lines, "\n")))
	if err != nil {
		// age's own message can quote the line, which may be a private key.
		return nil, fmt.Errorf("%s holds something else, or nothing", path)
	}
	return keys, nil
}

// Passphrase is an identity that asks for a passphrase, and only if the archive was encrypted to one.
type Passphrase func() (string, error)

// passphraseError keeps a failure to ask apart from damage to the archive.
type passphraseError struct{ error }

// Unwrap implements age.Identity.
func (ask Passphrase) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" {
		return nil, age.ErrIncorrectIdentity
	}
	passphrase, err := ask()
	if err != nil {
		return nil, passphraseError{err}
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, passphraseError{err}
	}
	identity.SetMaxWorkFactor(20) // age writes 18; each step doubles time and memory
	return identity.Unwrap(stanzas)
}
