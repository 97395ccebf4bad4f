//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// answer holds the numbers in a command's output, by what they measure.
type answer map[string]float64

// answerReader adds the numbers in one line of output.
type answerReader func(line []byte, a answer)

func readAnswer(path string, read answerReader) (answer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	a := answer{}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		if !inRuntime(lines.Bytes()) {
			read(lines.Bytes(), a)
		}
	}
	if len(a) == 0 {
		return nil, errors.Join(lines.Err(), errors.New("its output has no answer"))
	}
	return a, lines.Err()
}

// inRuntime reports a line about code that is not the workload's or the kernel's. perf
// leaves some of it unnamed, takes a label after a call for the caller, and in 6.1 lets
// _init run on over the PLT.
func inRuntime(line []byte) bool {
	return slices.ContainsFunc([]string{"libc.so", "ld-linux", "[vdso]", "@plt", " _init"}, func(name string) bool {
		return bytes.Contains(line, []byte(name))
	})
}

// comparableName returns "" for an address without a name. It drops a BPF function's
// tag, since perf gives a program that was loaded beforehand another than the kernel does.
func comparableName(symbol string) string {
	const tagged = len("bpf_prog_0123456789abcdef_")
	if strings.HasPrefix(symbol, "bpf_prog_") && len(symbol) > tagged && symbol[tagged-1] == '_' {
		return "bpf:" + symbol[tagged:]
	}
	if symbol == "[unknown]" || strings.HasPrefix(symbol, "0") {
		return ""
	}
	return symbol
}

// readReport reads rows such as "12.00%  3.00%  load  load  [.] fn_7".
func readReport(line []byte, a answer) {
	if !bytes.Contains(line, []byte(" [.] ")) && !bytes.Contains(line, []byte(" [k] ")) {
		return
	}
	fields := strings.Fields(string(line))
	name := comparableName(fields[len(fields)-1])
	for column, field := range fields {
		percent, err := strconv.ParseFloat(strings.TrimSuffix(field, "%"), 64)
		if err != nil || name == "" {
			return
		}
		a[fmt.Sprintf("%s, column %d", name, column+1)] += percent
	}
}

// readScript counts the samples, and the frames such as "\t55d1 fn_7+0x12 (/load)".
func readScript(line []byte, a answer) {
	if len(line) == 0 {
		return
	}
	if line[0] != '\t' {
		a["samples"]++
		return
	}
	_, frame, _ := bytes.Cut(bytes.TrimLeft(line, "\t "), []byte(" "))
	if end := bytes.IndexAny(frame, "+ "); end > 0 {
		if name := comparableName(string(frame[:end])); name != "" {
			a["frames in "+name]++
		}
	}
}

var sampleCount = regexp.MustCompile(`([0-9][0-9,]*) samples`)

// readAnnotation reads the function's samples from the heading.
func readAnnotation(line []byte, a answer) {
	if match := sampleCount.FindSubmatch(line); match != nil && len(a) == 0 {
		a["samples"], _ = strconv.ParseFloat(strings.ReplaceAll(string(match[1]), ",", ""), 64)
	}
}

// differences lists, largest first, what differs by more than rounding. Our shares with
// children may be higher by surplus.
func differences(ours, theirs answer, surplus float64) []string {
	const rounding = 0.011
	gap := func(key string) float64 { return math.Abs(ours[key] - theirs[key]) }
	keys := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
	keys = slices.DeleteFunc(keys, func(key string) bool {
		return gap(key) < rounding || strings.HasSuffix(key, "column 1") && ours[key] > theirs[key] && gap(key) < surplus
	})
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(cmp.Compare(gap(b), gap(a)), cmp.Compare(a, b)) })
	keys = slices.Compact(keys)
	for i, key := range keys {
		keys[i] = fmt.Sprintf("%s: %.2f against %.2f", key, ours[key], theirs[key])
	}
	return keys
}
