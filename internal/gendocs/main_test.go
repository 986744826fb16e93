package main

import (
	"testing"

	"github.com/kubectl-garage/kubectl-garage/internal/testenv"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	t.Chdir(testenv.Root())
	for path, content := range pages() {
		if string(testenv.ReadFile(t, path)) != content {
			t.Errorf("%s is out of date; run make docs", path)
		}
	}
}
