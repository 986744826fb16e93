package diff

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/kubectl-garage/kubectl-garage/pkg/api"
)

// Side is a garage.toml together with the surroundings that decide its credentials.
type Side struct {
	Config *Config
	// Env holds the credentials that the environment supplies, by key. They beat the file's.
	Env map[string]Secret
	// File finds the file that a key such as rpc_secret_file names. It may be nil.
	File func(path string) Secret
	// Manual says why a key must stay out of the patch for this rendered side, or is empty. It may be nil.
	Manual func(key, field string) string
}

// Secret is a credential that lives outside garage.toml.
type Secret struct {
	// Source says where it is kept. Two secrets with the same source are equal even if they cannot be read.
	Source string
	Value  []byte
	Err    error
}

// A reading is what one side means by one key.
type reading struct {
	// value is canonical; nil is a key that is absent and has no default.
	value     any
	shown     string
	defaulted bool
	source    string
	// doubt says why the value cannot be known.
	doubt error
}

var errPlaceholder = errors.New("it holds a placeholder that is filled in elsewhere")

// read gives the meaning of every setting that is in force, by key.
func (side Side) read() map[string]reading {
	values, doubts := side.Config.modernised()
	readings := map[string]reading{}
	for _, s := range settings {
		if table, _ := lookup(s.table()); table.switchable() && table.key != s.key && values[table.key] != true {
			continue
		}
		switch {
		case s.kind == credential:
			readings[s.key] = side.readCredential(s.key)
		case doubts[s.key] != nil:
			readings[s.key] = reading{shown: "unknown", doubt: doubts[s.key]}
		default:
			readings[s.key] = s.read(values[s.key])
		}
	}
	// Snapshots go below metadata_dir by default, and a difference there is reported once.
	if dir, ok := readings[metadataDir].value.(string); ok && readings[snapshotsDir].value == path.Join(dir, "snapshots") {
		readings[snapshotsDir] = reading{shown: readings[snapshotsDir].shown}
	}
	return readings
}

func (s setting) read(raw any) reading {
	r := reading{defaulted: raw == nil && s.fallback != nil && !s.switchable()}
	if raw == nil {
		raw = s.fallback
	}
	switch {
	case hasPlaceholder(raw):
		r.doubt = errPlaceholder
	case raw != nil:
		r.value, r.doubt = s.kind.canonical(raw)
	}
	if r.shown = s.kind.show(r.value); r.doubt != nil {
		r.value, r.shown = nil, s.kind.show(raw)
	}
	return r
}

// modernised returns the values with replication_mode replaced by the two keys that succeeded it.
func (c *Config) modernised() (map[string]any, map[string]error) {
	raw, ok := c.values[replicationMode]
	if !ok {
		return c.values, nil
	}
	var doubt error
	values := maps.Clone(c.values)
	switch mode := fmt.Sprint(raw); {
	case hasPlaceholder(raw):
		doubt = fmt.Errorf("%s: %w", replicationMode, errPlaceholder)
	case values[replicationFactor] != nil, values[consistencyMode] != nil && values[consistencyMode] != "consistent":
		doubt = fmt.Errorf("%s is set as well, and Garage refuses the two together", replicationMode)
	case mode == "none":
		values[replicationFactor] = int64(1)
	case mode == "1", mode == "2", mode == "3", mode == "2-dangerous", mode == "3-degraded", mode == "3-dangerous":
		factor, consistency, weakened := strings.Cut(mode, "-")
		values[replicationFactor], _ = strconv.ParseInt(factor, 10, 64)
		if weakened {
			values[consistencyMode] = consistency
		}
	default:
		doubt = fmt.Errorf("%s has a value that Garage does not know", replicationMode)
	}
	return values, map[string]error{replicationFactor: doubt, consistencyMode: doubt}
}

// readCredential follows Garage's order: the environment, then the value or the file that garage.toml names.
func (side Side) readCredential(key string) reading {
	secret, found := side.Env[key]
	if !found {
		secret, found = side.configuredSecret(key)
	}
	if !found && key != RPCSecret {
		return reading{shown: text.show(nil)}
	}
	if !found {
		secret = Secret{Source: "from the environment", Err: errors.New("it is not set, so Garage takes it from its environment")}
	}
	r := reading{source: secret.Source, doubt: secret.Err, shown: "unknown"}
	if r.doubt != nil {
		if r.source != "" {
			r.shown = r.source
		}
		return r
	}
	fingerprint, err := secret.Fingerprint(key)
	if err != nil {
		r.shown, r.doubt = "invalid", err
		return r
	}
	r.value, r.shown = fingerprint, "fingerprint "+api.ShortID(fingerprint)
	return r
}

// Fingerprint identifies the secret as the credential of a key. For the RPC secret it is the one the operator shows.
func (s Secret) Fingerprint(key string) (string, error) {
	if s.Err != nil {
		return "", s.Err
	}
	if key == RPCSecret {
		rpc, err := api.ParseRPCSecret(string(s.Value))
		return rpc.Fingerprint(), err
	}
	return fmt.Sprintf("%x", sha256.Sum256(s.Value)), nil
}

// Trimmed is the secret as Garage reads it from a file.
func (s Secret) Trimmed() Secret {
	s.Value = bytes.TrimRight(s.Value, " \t\r\n")
	return s
}

func (side Side) configuredSecret(key string) (secret Secret, found bool) {
	raw, inline := side.Config.values[key]
	rawFile, inFile := side.Config.values[key+fileSuffix]
	if inFile {
		raw = rawFile
	}
	value, err := as[string](raw)
	switch {
	case !inline && !inFile:
		return Secret{}, false
	case inline && inFile:
		err = fmt.Errorf("%s is set as well, and Garage refuses the two together", key+fileSuffix)
	case err != nil:
	case hasPlaceholder(value):
		err = errPlaceholder
	case value == "":
		err = errors.New("it is empty, so the value comes from somewhere else")
	case inFile && side.File == nil:
		return Secret{Source: path.Clean(value), Err: errors.New("its file cannot be read from here")}, true
	case inFile:
		return side.File(path.Clean(value)).Trimmed(), true
	}
	return Secret{Value: []byte(value), Err: err}, true
}
