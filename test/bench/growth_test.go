//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// An axis is one way in which a recording can be large.
type axis struct {
	name     string
	size     int // the smaller of the two
	grow     func(b *perffiletest.Builder, n int)
	commands []string // FILE stands for the recording
}

const (
	textReport = "report --stdio -i FILE"
	pprof      = "export --format pprof -i FILE"
	selfDiff   = "diff FILE FILE"
)

var axes = []axis{
	{"samples", 100_000, func(b *perffiletest.Builder, n int) { addStacks(b, n, 200) }, []string{textReport, selfDiff, pprof}},
	{"stacks", 20_000, func(b *perffiletest.Builder, n int) { addStacks(b, n, n) }, []string{textReport, selfDiff, pprof}},
	{"loads", 5000, addLoads, []string{textReport, textReport + " --sort prog", selfDiff, pprof}},
	{"mappings", 8000, addMappings, []string{textReport, "script -i FILE"}},
	{"forks", 200, addForks, []string{textReport}},
	{"processes", 5000, addProcesses, []string{textReport, pprof}},
}

const (
	functionText, programText = 0xffffffffa0000000, 0xffffffffc0000000
	functionSize              = 256
	userTop, page             = 0x7f0000000000, 4096
)

func endRoundAtTimes(b *perffiletest.Builder, i int) {
	if i%1000 == 0 {
		b.Round()
	}
}

func addStacks(b *perffiletest.Builder, samples, distinct int) {
	const functions, outOfLine = 100, 2
	for i := range uint64(functions) {
		b.Add(perffile.Ksymbol{Addr: functionText + i*functionSize, Len: functionSize, Type: outOfLine, Name: fmt.Sprint("function_", i)})
	}
	var stack [8]uint64
	for i := range samples {
		digits := uint64(i % distinct)
		for depth := range stack {
			stack[depth] = functionText + digits%functions*functionSize + 16
			digits /= functions
		}
		b.Sample(stack[:]...)
		endRoundAtTimes(b, i)
	}
}

func addLoads(b *perffiletest.Builder, n int) {
	for i := range n {
		id := uint32(i + 1)
		tag := [8]byte{5: byte(id >> 16), 6: byte(id >> 8), 7: byte(id)}
		symbol := perffile.Ksymbol{Addr: programText, Len: functionSize, Type: perffile.KsymbolBPF, Name: fmt.Sprintf("bpf_prog_%x_brief", tag)}
		b.Add(symbol, perffile.BPFEvent{Type: perffile.BPFLoad, ID: id, Tag: tag})
		b.Sample(programText + 16)
		symbol.Unregister = true
		b.Add(perffile.BPFEvent{Type: perffile.BPFUnload, ID: id, Tag: tag}, symbol)
		endRoundAtTimes(b, i)
	}
}

// mapPage maps at addresses that fall as slot rises, as mmap gives them.
func mapPage(b *perffiletest.Builder, slot int) (address uint64) {
	address = userTop - 2*page*uint64(slot)
	b.Add(perffile.Mmap{Mode: perffile.ModeUser, PID: b.PID, TID: b.PID, Addr: address, Len: page, Prot: perffile.ProtExec, Path: "/opt/app/libapp.so"})
	endRoundAtTimes(b, slot)
	return address
}

func addMappings(b *perffiletest.Builder, n int) {
	for slot := range n {
		mapPage(b, slot)
	}
	b.Sample(userTop + 16)
}

func forkNext(b *perffiletest.Builder, parent int32) perffile.Task {
	b.PID++
	task := perffile.Task{PID: b.PID, TID: b.PID, ParentPID: parent, ParentTID: parent, Time: b.Time}
	b.Add(task)
	return task
}

func addForks(b *perffiletest.Builder, n int) {
	const inherited = 20_000
	addMappings(b, inherited)
	parent := b.PID
	for range n {
		forkNext(b, parent)
		b.Sample(mapPage(b, inherited+1) + 16)
	}
}

func addProcesses(b *perffiletest.Builder, n int) {
	parent := b.PID
	for i := range n {
		task := forkNext(b, parent)
		b.Add(perffile.Comm{PID: b.PID, TID: b.PID, Name: "job", Exec: true})
		b.Sample(mapPage(b, 1) + 16)
		task.Exit = true
		b.Add(task)
		endRoundAtTimes(b, i)
	}
}

// BenchmarkGrowth reports what ten times the size costs along each axis. The aim is
// at most 13 times the CPU time, and more memory only for what is new.
func BenchmarkGrowth(b *testing.B) {
	runner := bench{dir: b.TempDir(), self: tool{"bpfprof", testenv.Bpfprof(b)}}
	write := func(name string, grow func(*perffiletest.Builder, int), n int) string {
		builder := perffiletest.New()
		grow(builder, n)
		if err := os.WriteFile(runner.path(name), builder.Bytes(b), 0o600); err != nil {
			b.Fatal(err)
		}
		return name
	}
	for _, a := range axes {
		small := write("small.data", a.grow, a.size)
		large := write("large.data", a.grow, 10*a.size)
		for _, command := range a.commands {
			b.Run(a.name+"/"+strings.NewReplacer(" -i FILE", "", " FILE", "").Replace(command), func(b *testing.B) {
				reportGrowth(b, &runner, strings.ReplaceAll(command, "FILE", small), strings.ReplaceAll(command, "FILE", large))
			})
		}
	}
	b.Run("files/export", func(b *testing.B) {
		file := " " + write("part.data", func(b *perffiletest.Builder, n int) { addStacks(b, n, n) }, 200)
		const export = "export --format pprof"
		reportGrowth(b, &runner, export+strings.Repeat(file, 200), export+strings.Repeat(file, 2000))
	})
}

func reportGrowth(b *testing.B, runner *bench, smallCommand, largeCommand string) {
	cheapest := func(command string) (least cost) {
		for run := range 3 {
			spent, err := runner.runOnce(runner.self, strings.Fields(command), os.DevNull)
			if err != nil {
				b.Fatal(err)
			}
			if run == 0 || spent.CPU < least.CPU {
				least = spent
			}
		}
		return least
	}
	small := cheapest(smallCommand)
	large := cheapest(largeCommand)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(large.CPU)/float64(small.CPU), "times-CPU")
	b.ReportMetric(large.CPU.Seconds(), "large-CPU-s")
	b.ReportMetric(float64(small.PeakBytes)/1e6, "small-MB")
	b.ReportMetric(float64(large.PeakBytes)/1e6, "large-MB")
}
