//go:build linux

// Command bench runs bpfprof's reading commands beside perf 6.1 and 6.12 on the same
// recordings, checks that their answers agree, and prints their costs as ratios.
//
// Run it as root from the checkout, with gcc and both perfs installed:
//
//	go run ./test/bench -dir ~/bench
//
// It samples only processes that it starts. Every recording is a real one, except that
// the scaling row repeats the samples of a real one ten times.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type bench struct {
	dir       string
	samples   int
	functions int
	runs      int
	reuse     bool
	self      tool
	peers     []tool
	recorder  tool // the oldest perf, whose files every tool can read
}

type tool struct{ name, path string }

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if len(os.Args) > 2 && os.Args[1] == launcherMode {
		launch(os.Args[2:])
		return
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	cache, _ := os.UserCacheDir()
	b := bench{functions: 4000, self: tool{name: "bpfprof"}, peers: []tool{{name: "perf-6.1"}, {name: "perf-6.12"}}}
	flag.StringVar(&b.dir, "dir", "", "keep the recordings in this `directory`, and use those that are there")
	flag.IntVar(&b.samples, "samples", 1_000_000, "size of the large recordings")
	flag.IntVar(&b.runs, "runs", 3, "take the fastest of this many runs; a command slower than "+slowCommand.String()+" runs once")
	flag.BoolVar(&b.reuse, "reuse", false, "take perf's results from an earlier run in -dir")
	flag.StringVar(&b.self.path, "bpfprof", "", "the binary to measure (default: build this checkout)")
	flag.StringVar(&b.peers[0].path, "perf-6.1", "/usr/bin/perf", "Debian 12's perf; empty to leave it out")
	flag.StringVar(&b.peers[1].path, "perf-6.12", filepath.Join(cache, "perf-6.12/build/perf"), "from scripts/build-perf; empty to leave it out")
	baseline := flag.String("baseline", "", "compare with this other `binary` of bpfprof, in place of perf")
	plain := flag.String("plain", "", "compare with a build that has a plain version of this `package`: intmap or prefetch")
	names := flag.String("rows", strings.Join(rowNames(), ","), "the rows to measure")
	recordOnly := flag.Bool("record-only", false, "make the rows' recordings, print their paths and stop")
	flag.Parse()

	selected, err := selectRows(strings.Split(*names, ","))
	if err != nil {
		return err
	}
	if b.peers = slices.DeleteFunc(b.peers, func(t tool) bool { return t.path == "" }); len(b.peers) == 0 {
		return errors.New("needs at least one perf")
	}
	if b.samples < 1000 || b.runs < 1 {
		return errors.New("needs -samples of at least 1000 and -runs of at least 1")
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "bpfprof-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := b.prepare(); err != nil {
		return err
	}
	b.recorder = b.peers[0]
	switch {
	case *baseline != "" && *plain != "":
		return errors.New("takes -baseline or -plain, not both")
	case *baseline != "":
		b.peers = []tool{{name: "baseline"}}
		b.peers[0].path, err = filepath.Abs(*baseline)
	case *plain != "":
		b.peers = make([]tool, 1)
		b.peers[0], err = b.buildPlain(*plain)
	}
	if err != nil {
		return err
	}
	var failures []error
	for _, r := range selected {
		if err := b.runRow(r, *recordOnly); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	return errors.Join(failures...)
}

func (b *bench) prepare() (err error) {
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	if b.self.path != "" {
		b.self.path, err = filepath.Abs(b.self.path)
		return err
	}
	b.self, err = b.build("bpfprof")
	return err
}

func (b *bench) path(name string) string {
	return filepath.Join(b.dir, name)
}

// command prepares a command that sees none of the user's settings or caches.
func (b *bench) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = b.dir
	cmd.Env = []string{"HOME=" + b.dir, "PATH=" + os.Getenv("PATH"), "PERF_CONFIG=" + os.DevNull}
	return cmd
}

// quietly runs cmd, and shows its output only if it fails.
func quietly(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
