// Command bpfprof is a Linux profiler that sees inside BPF programs.
package main

import (
	"os"

	"github.com/bpfprof/bpfprof/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
