package elfobj

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// The runtime reads the same table, so it is the oracle for this test's own binary.
func TestGoLinesEqualTheRuntimes(t *testing.T) {
	testenv.NeedLinux(t)
	f, err := Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	table := f.goTable()
	var slide uint64
	for i := range table.count {
		if sym, _ := f.goSymbol(table.entry(i)); sym.Name == "runtime.GC" {
			slide = uint64(reflect.ValueOf(runtime.GC).Pointer()) - sym.Addr
		}
	}
	compared, inlined := 0, 0
	for addr := table.entry(0); addr < table.entry(table.count); addr += 52 {
		frames := f.GoLines(addr)
		if frames == nil { // padding
			continue
		}
		fn := runtime.FuncForPC(uintptr(addr + slide))
		file, line := fn.FileLine(uintptr(addr + slide))
		name, _, _ := strings.Cut(fn.Name(), "[") // it shortens type arguments
		if got := frames[0]; !strings.HasPrefix(got.Function, name) || got.File != file || got.Line != line {
			t.Fatalf("%#x is %+v, want %s %s:%d", addr, got, fn.Name(), file, line)
		}
		compared, inlined = compared+1, inlined+min(len(frames)-1, 1)
	}
	if compared < 10000 || inlined < 1000 {
		t.Errorf("compared only %d addresses, %d of them inlined", compared, inlined)
	}
}
