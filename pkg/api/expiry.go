package api

import (
	"cmp"
	"time"
)

// Expiry is when the key stops working, as Garage has it or else as the spec asks; empty is never.
func (k *Key) Expiry() string { return cmp.Or(k.Status.ExpiresAt, k.Spec.ExpiresAt) }

// Expired goes by the date, because the key's phase follows only minutes later.
func (k *Key) Expired(now time.Time) bool {
	at, err := time.Parse(time.RFC3339, k.Expiry())
	return err == nil && !at.After(now)
}
