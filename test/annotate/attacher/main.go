//go:build linux

// Attacher loads attach.bpf.o and attaches its programs to kernel hooks, so it
// is for guests only. It prints "loaded", attaches some more after -late, prints
// "attached", and triggers its uprobe until it is killed.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os/signal"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

//go:noinline
func probed(n int) int { return n + 1 }

var links []link.Link

func keep(l link.Link, err error) { links = append(links, must(l, err)) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatalf("%+v", err)
	}
	return value
}

func main() {
	late := flag.Duration("late", 0, "time before the last attachments")
	usdt := flag.Uint64("usdt", 0, "file offset of a USDT probe in ./traced")
	ingress := flag.Bool("ingress", true, "attach a filter to an ingress qdisc")
	flag.Parse()
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}) // only old kernels need it
	spec := must(ebpf.LoadCollectionSpec("attach.bpf.o"))
	extension := spec.Programs["replacement"]
	delete(spec.Programs, extension.Name)
	loaded := must(ebpf.NewCollection(spec))
	defer loaded.Close()
	programs := loaded.Programs

	extension.AttachTarget = programs["extended"]
	replacement := must(ebpf.NewProgram(extension))
	defer replacement.Close()
	keep(link.AttachFreplace(nil, "", replacement))
	keep(link.Kprobe("vfs_read", programs["on_many"], nil))
	keep(must(link.OpenExecutable("/proc/self/exe")).Uprobe("main.probed", programs["on_uprobe"], nil))
	keep(must(link.OpenExecutable("./traced")).Uprobe("", programs["on_usdt"], &link.UprobeOptions{Address: *usdt}))
	if *ingress {
		defer attachToIngress(programs["on_ingress"])()
	}
	ended, stop := signal.NotifyContext(context.Background(), unix.SIGTERM)
	defer stop()
	fmt.Println("loaded")

	time.Sleep(*late)
	keep(link.Kretprobe("vfs_write", programs["on_many"], nil))
	keep(link.Kprobe("vfs_open", programs["on_late"], nil))
	fmt.Println("attached")
	for n := 0; ended.Err() == nil; n = probed(n) {
		time.Sleep(5 * time.Millisecond)
	}
}
