package api

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// RPCSecret is Garage's mesh credential. It prints as its fingerprint, never as its value.
type RPCSecret [32]byte

// ParseRPCSecret reads a value by the operator's rules: only trailing white space is ignored.
func ParseRPCSecret(text string) (RPCSecret, error) {
	decoded, err := hex.DecodeString(strings.TrimRight(text, " \t\r\n"))
	if err != nil || len(decoded) != len(RPCSecret{}) {
		return RPCSecret{}, errors.New("it is not 64 hex digits") // hex's own error would quote the value
	}
	return RPCSecret(decoded), nil
}

// Fingerprint is the SHA-256 that the operator shows for the secret.
func (s RPCSecret) Fingerprint() string {
	sum := sha256.Sum256(s[:])
	return hex.EncodeToString(sum[:])
}

func (s RPCSecret) String() string { return ShortID(s.Fingerprint()) }

// Reveal returns the value itself, for writing into a Secret.
func (s RPCSecret) Reveal() string { return hex.EncodeToString(s[:]) }
