package testenv

import "testing"

// NamedNamespace is NewNamespace for a test whose input fixes the name. No other test may use it.
func NamedNamespace(t testing.TB, name string) *Namespace {
	t.Helper()
	n := Start(t).namespace(t, name)
	t.Cleanup(n.empty)
	return n
}
