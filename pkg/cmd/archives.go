package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kubectl-garage/kubectl-garage/internal/archive"
	"github.com/kubectl-garage/kubectl-garage/internal/input"
	"github.com/kubectl-garage/kubectl-garage/internal/render"
	"github.com/kubectl-garage/kubectl-garage/pkg/backup"
	"github.com/kubectl-garage/kubectl-garage/pkg/inspect"
)

// addIdentity adds --identity, for a command that reads archives.
func (a *app) addIdentity(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&a.identities, "identity", nil, "an age identity `FILE` that opens an encrypted backup")
}

// openFile reads a backup, a report, or the output of kubectl get.
func (a *app) openFile(ctx context.Context, name string) (_ *backup.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot read %s: %w", name, err)
		}
	}()
	file, err := input.Open(name, a.In)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	content := bufio.NewReaderSize(file, 256<<10) // enough for the first block of a gzip stream
	if archive.Detect(content) {
		return backup.Open(content, func() ([]age.Identity, error) { return a.unlock(ctx, name) })
	}
	text, err := input.Text(content)
	if err != nil {
		return nil, err
	}
	saved := &inspect.Saved{}
	return &backup.File{Saved: saved}, input.Documents(text, saved.Add)
}

func (a *app) unlock(ctx context.Context, name string) ([]age.Identity, error) {
	identities, err := archive.Identities(a.identities)
	if err != nil {
		return nil, fmt.Errorf("--identity: %w", err)
	}
	return append(identities, archive.Passphrase(func() (string, error) {
		if !a.interactive() {
			return "", errors.New("it is encrypted with a passphrase, and there is no terminal to ask on")
		}
		return a.askSecret(ctx, "Passphrase for "+render.Escape(name)+": ")
	})), nil
}

// askSecret reads a line from the terminal without showing it.
func (a *app) askSecret(ctx context.Context, prompt string) (string, error) {
	terminal := int(a.In.(*os.File).Fd()) // the caller has checked
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprint(a.ErrOut, prompt)
	defer func() { _, _ = fmt.Fprintln(a.ErrOut) }()
	var line []byte
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = term.ReadPassword(terminal)
		read <- err
	}()
	select {
	case err := <-read:
		return string(line), err
	case <-ctx.Done():
		return "", errors.Join(errors.New("interrupted"), term.Restore(terminal, state))
	}
}

// sealing is the flags that say how a backup's secrets are protected.
type sealing struct {
	app                       *app
	encryptTo                 []string
	plaintext, withoutSecrets bool
}

func (a *app) addSealing(cmd *cobra.Command) *sealing {
	s, flags := &sealing{app: a}, cmd.Flags()
	flags.StringArrayVar(&s.encryptTo, "encrypt-to", nil, "encrypt the backup to this age public `KEY`, or file of keys; may be repeated")
	flags.BoolVar(&s.plaintext, "plaintext", false, "do not encrypt the backup, although it holds secrets")
	flags.BoolVar(&s.withoutSecrets, "without-secrets", false, "leave every secret out of the backup")
	return s
}

func (s *sealing) chosen() bool { return len(s.encryptTo) > 0 || s.plaintext || s.withoutSecrets }

// options checks the flags without asking anything.
func (s *sealing) options(path string) (options backup.Options, err error) {
	switch {
	case s.plaintext && len(s.encryptTo) > 0:
		return options, errors.New("--plaintext and --encrypt-to contradict each other")
	case !s.chosen() && !s.app.interactive():
		return options, errors.New("a backup holds the RPC secret, and there is no terminal to ask for a passphrase on: give --encrypt-to, --plaintext or --without-secrets")
	}
	options = backup.Options{Path: path, Redacted: s.withoutSecrets, Plugin: s.app.version}
	if options.Recipients, err = archive.Recipients(s.encryptTo); err != nil {
		return options, fmt.Errorf("--encrypt-to: %w", err)
	}
	return options, nil
}

// take asks for a passphrase if no flag says otherwise, and writes the backup.
func (s *sealing) take(ctx context.Context, server inspect.Server, options backup.Options) (*backup.Summary, error) {
	if !s.chosen() {
		options.AskRecipient = func() (age.Recipient, error) { return s.askPassphrase(ctx) }
	}
	return backup.Take(ctx, server, options)
}

func (s *sealing) askPassphrase(ctx context.Context) (age.Recipient, error) {
	passphrase, err := s.app.askSecret(ctx, "Passphrase for the backup: ")
	if err != nil {
		return nil, err
	}
	if passphrase == "" {
		return nil, errors.New("the passphrase is empty; --plaintext writes a backup with none")
	}
	again, err := s.app.askSecret(ctx, "The same again: ")
	if err != nil {
		return nil, err
	}
	if again != passphrase {
		return nil, errors.New("the passphrases differ; no backup was written")
	}
	return age.NewScryptRecipient(passphrase)
}

// freeName is path, or if an earlier run left an archive there, the first free path.1, path.2 and so on.
// So the same command resumes, and neither replaces a backup nor trusts an old one.
func freeName(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return path, archive.CheckFree(path)
	}
	defer func() { _ = file.Close() }()
	if !archive.Detect(bufio.NewReaderSize(file, 256<<10)) {
		return "", archive.CheckFree(path)
	}
	for n := 1; ; n++ {
		if numbered := fmt.Sprintf("%s.%d", path, n); archive.CheckFree(numbered) == nil {
			return numbered, nil
		}
	}
}
