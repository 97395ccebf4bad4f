//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// build builds this checkout into the benchmark's directory.
func (b *bench) build(name string, flags ...string) (tool, error) {
	args := append([]string{"build", "-o", b.path(name)}, flags...)
	cmd := exec.Command("go", append(args, "github.com/bpfprof/bpfprof/cmd/bpfprof")...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return tool{name, b.path(name)}, quietly(cmd)
}

// buildPlain builds the checkout with the plain version of a package that is hand-written for speed.
func (b *bench) buildPlain(pkg string) (tool, error) {
	plain := filepath.Join("test/bench/testdata/plain", pkg+".go")
	if _, err := os.Stat(plain); err != nil {
		return tool{}, fmt.Errorf("-plain takes intmap or prefetch, and runs from the top of the checkout: %w", err)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join("internal/base", pkg, pkg+".go"): plain}})
	if err != nil {
		return tool{}, err
	}
	if err := os.WriteFile(b.path("overlay.json"), overlay, 0o600); err != nil {
		return tool{}, err
	}
	return b.build("no-"+pkg, "-overlay", b.path("overlay.json"))
}
