package ksym_test

import (
	"fmt"
	"log"
	"path"
	"strings"

	"github.com/bpfprof/bpfprof/ksym"
)

func ExampleTable() {
	table, err := ksym.Open("../testdata/known.data", ksym.Options{})
	if err != nil {
		log.Fatal(err)
	}
	const addr = 0xffffffffc02ec696 // as from a stack trace or a kernel log
	program := table.Programs()[1]

	symbol, _ := table.Lookup(addr, program.LoadedAt)
	fmt.Printf("%s, of the %s program %s\n", symbol.Function, symbol.Program.Type, symbol.Program.Name)
	fmt.Printf("%s:%d: %s\n", path.Base(symbol.Line.File), symbol.Line.Number, strings.TrimSpace(symbol.Line.Text))

	_, known := table.Lookup(addr, program.LoadedAt-1e9)
	fmt.Println("there a second earlier:", known)
	// Output:
	// known, of the tc program known
	// known.bpf.c:49: SPIN(x, 1500); // @hot
	// there a second earlier: false
}
