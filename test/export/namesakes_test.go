package export

import (
	"os"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

const namesakesSource = `
#include <ctime>
#define BUSY(ms) for (clock_t end = clock() + ms * 1000; clock() < end;) for (volatile int i = 0; i < 200000; i = i + 1);
static void parse(long ms) { BUSY(ms) }
#ifdef OTHER
void other(long ms) { parse(ms); }
#else
void other(long);
static void convert(int ms) { BUSY(ms) }
static void convert(double ms) { BUSY(ms) }
int main(int argc, char **) {
	int first = argc > 1 ? 150 : 30, second = 180 - first;
	convert(first), convert(double(second)), parse(first), other(second);
}
#endif
`

// recordNamesakes makes old.data and new.data, between which each pair of namesakes swaps its shares.
func recordNamesakes(t *testing.T) *testenv.Sandbox {
	testenv.NeedLinux(t)
	t.Parallel()
	s := testenv.New(t)
	s.Write("a.cc", []byte(namesakesSource))
	s.Write("b.cc", []byte("#define OTHER\n"+namesakesSource))
	s.Output(testenv.Tool(t, "g++"), "-O0", "-o", "app", "a.cc", "b.cc")
	record := []string{"record", "-q", "-N", "-e", "cpu-clock:u", "-F", "2000", "-o"}
	if r := s.TryBpfprof(append(record, "old.data", "--", "./app")...); r.Status != 0 {
		t.Skip("cannot sample here: " + r.Stderr)
	}
	s.Bpfprof(append(record, "new.data", "--", "./app", "swapped")...)
	return s
}

func TestNamesakesAreApartInEveryView(t *testing.T) {
	s := recordNamesakes(t)
	labels := []string{"convert(int)", "convert(double)", "parse (a.cc)", "parse (b.cc)"}
	for _, command := range []string{"report", "report --csv", "report --json", "export --format folded", "export --format firefox"} {
		assertContains(t, s.Bpfprof(append(strings.Fields(command), "-i", "old.data")...), labels...)
	}
	symbols := map[string]string{}
	for _, f := range exportPprof(t, s, "-i", "old.data").Function {
		symbols[f.Name] = f.SystemName
	}
	for i, symbol := range []string{"_ZL7converti", "_ZL7convertd", "_ZL5parsel", "_ZL5parsel"} {
		assertEqual(t, "the symbol of "+labels[i], symbols[labels[i]], symbol)
	}
	var grown []string
	for _, row := range compare(t, s, "old.data", "new.data", "--fail-above", "15").Failures {
		grown = append(grown, row.Function)
	}
	assertContains(t, strings.Join(grown, " "), "convert(int)", "parse(long) (a.cc)")
	assertEqual(t, "the number of rows that grew", len(grown), 2)
	assertEqual(t, "the rows of one overload", len(report(t, s, "-i", "old.data", "--symbols", "convert(int)").Rows), 1)
}

func TestAGateThatCannotSeeSaysSo(t *testing.T) {
	s := recordNamesakes(t)
	s.Bpfprof("archive", "-i", "new.data", "-o", "new.tar.zst")
	if err := os.Remove(s.Path("app")); err != nil {
		t.Fatal(err)
	}
	// With another build id, the old recording cannot borrow the bundle's binary.
	s.Output(testenv.Tool(t, "g++"), "-O0", "-Wl,--build-id=0x0123456789abcdef", "-o", "app", "a.cc", "b.cc")
	s.Bpfprof("record", "-q", "-N", "-e", "cpu-clock:u", "-o", "old.data", "--", "./app")
	if err := os.Remove(s.Path("app")); err != nil {
		t.Fatal(err)
	}
	blind := s.TryBpfprof("diff", "old.data", "new.tar.zst", "--fail-above", "15")
	assertEqual(t, "the status", blind.Status, 2)
	assertContains(t, blind.Stderr, "the gate cannot see", "only one recording has names for app", "bpfprof archive")
	assertEqual(t, "the status by object", s.TryBpfprof("diff", "old.data", "new.tar.zst", "--fail-above", "15", "--by", "object").Status, 0)
}
