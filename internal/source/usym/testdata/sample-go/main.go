package main

import "os"

var sink int

func inner(n int) {
	sink = n * 7 // @inner
}

//go:noinline
func hidden(n int) {
	inner(n + 1) // @hidden
}

func main() { hidden(len(os.Args)) }
