// This program spends the given milliseconds of CPU time in a loop, maps and the allocator.
package main

import (
	"os"
	"slices"
	"strconv"
	"syscall"
)

type cart map[string]int

var sink int

//go:noinline
func burn() {
	for i := range 50000 {
		sink = sink*31 + i
	}
}

//go:noinline
func (c cart) fill() {
	var names []string
	for i := range 300 {
		names = append(names, "item "+strconv.Itoa(i*7919%500))
	}
	slices.Sort(names)
	for _, name := range names {
		c[name]++
	}
	burn()
}

func main() {
	ms, _ := strconv.ParseInt(os.Args[1], 10, 64)
	c := cart{}
	for usage := new(syscall.Rusage); usage.Utime.Nano() < ms*1e6; _ = syscall.Getrusage(syscall.RUSAGE_SELF, usage) {
		c.fill()
	}
}
