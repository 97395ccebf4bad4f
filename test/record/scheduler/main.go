//go:build linux

// Command scheduler makes a BPF object the machine's sched_ext scheduler while a command
// runs. It is for guests only.
package main

import (
	"log"
	"os"
	"os/exec"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

func main() {
	if len(os.Args) < 3 || os.Getenv("BPFPROF_GUEST") == "" {
		log.Fatal("usage, in a guest: scheduler OBJECT COMMAND [ARG...]")
	}
	if err := run(os.Args[1], exec.Command(os.Args[2], os.Args[3:]...)); err != nil {
		log.Fatal(err)
	}
}

func run(object string, command *exec.Cmd) error {
	loaded, err := ebpf.LoadCollection(object)
	if err != nil {
		return err
	}
	defer loaded.Close()
	attached, err := link.AttachStructOps(link.StructOpsOptions{Map: loaded.Maps["fifo"]})
	if err != nil {
		return err
	}
	defer attached.Close()
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	return command.Run()
}
