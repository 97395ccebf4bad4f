package keys

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

type (
	sample   = *resolve.Sample
	location = *resolve.Location
)

// All has every key. As in perf, an abbreviation means the first that it begins.
var All = List{
	thread("pid", "    Pid:Command", "a thread, as in perf"),
	Comm, Object, Symbol, CPU,
	{
		Name: "srcline", Title: "Source:Line", Help: "a source line", Needs: Needs{Addresses: true}, Ragged: true, Zoom: ZoomCode,
		Identify: func(r *Reader, _ sample, l location) ID { return ID{Name: r.SourceLine(l)} },
	},
	{
		Name: "srcfile", Title: "Source File", Help: "a source file", Needs: Needs{Addresses: true}, Ragged: true,
		Identify: func(r *Reader, _ sample, l location) ID {
			if lines := l.Lines(); len(lines) > 0 && lines[0].File != "" {
				return ID{Name: r.fileName(lines[0].File)}
			}
			return ID{Name: "[unknown]"}
		},
	},
	Trace,
	{
		Name: "cgroup", Title: "Cgroup", Help: "a control group",
		Needs:    Needs{Field: perffile.SampleCgroup, Lack: "the samples do not say which cgroup they are of; record with --all-cgroups"},
		OfSample: func(_ *Reader, s sample) uint64 { return s.Cgroup },
		Identify: func(r *Reader, s sample, _ location) ID {
			return ID{Name: cmp.Or(r.Session.Cgroup(s.Cgroup), "unknown")}
		},
	},
	thread("tid", "    Tid:Command", "a thread"),
	Process, Program, ProgramID, Owner, Map, Parent, Time,
	{
		Name: "symoff", Title: "Symbol Offset", Help: "an instruction", Needs: Needs{Addresses: true}, Ragged: true, Zoom: ZoomCode,
		Identify: func(r *Reader, _ sample, l location) ID {
			id := r.FunctionID(l)
			if l.Function != nil {
				id.Number = int64(l.Addr - l.Function.Start)
			}
			return id
		},
		Text:   symbolAndOffset,
		Cell:   func(v *Value) string { return modeTag(v) + symbolAndOffset(v) },
		Fields: func(v *Value) []table.Field { return append(symbolFields(v), table.IntField("offset", v.Number)) },
	},
}

// Time is the stretch of time that a sample lies in.
var Time = &Key{
	Name: "time", Title: "Time", Help: "a stretch of --time-quantum", IsNumber: true, Leads: true,
	Needs:    Needs{Field: perffile.SampleTime, Lack: "the samples do not say when they were taken; record with -T"},
	OfSample: func(r *Reader, s sample) uint64 { return s.Time / r.quantum() },
	Identify: func(r *Reader, s sample, _ location) ID { return ID{Number: int64(s.Time - s.Time%r.quantum())} },
	Text:     func(v *Value) string { return fmt.Sprintf("%d.%06d", v.Number/1e9, v.Number%1e9/1e3) },
	Fields:   func(v *Value) []table.Field { return []table.Field{table.IntField("time_ns", v.Number)} },
}

// Comm is a thread's name.
var Comm = &Key{
	Name: "comm", Title: "Command", Help: "a thread's name", Drop: 1, Zoom: ZoomCommand,
	OfSample: threadSerial,
	Identify: func(_ *Reader, s sample, _ location) ID { return ID{Name: s.Thread.Comm} },
	Fields:   func(v *Value) []table.Field { return []table.Field{table.TextField("comm", v.Name)} },
	Filter:   func(f *resolve.Filter) []string { return f.Comms },
}

func threadSerial(_ *Reader, s sample) uint64 { return uint64(s.Thread.Serial) }

func number(v *Value) string { return strconv.FormatInt(v.Number, 10) }

func numberAndCommand(v *Value) string { return fmt.Sprintf("%7d:%s", v.Number, v.Thread.LatestComm()) }

func thread(name, title, help string) *Key {
	return &Key{
		Name: name, Title: title, Help: help, IsNumber: true, Zoom: ZoomThread, Text: number, Cell: numberAndCommand,
		OfSample: threadSerial,
		Identify: func(_ *Reader, s sample, _ location) ID { return ID{Number: int64(s.Thread.TID)} },
		Fields: func(v *Value) []table.Field {
			return []table.Field{table.IntField("pid", int64(v.Thread.PID)), table.IntField("tid", v.Number)}
		},
	}
}

// Process is a thread's process.
var Process = &Key{
	Name: "tgid", Title: "   Tgid:Command", Help: "a process", IsNumber: true, Zoom: ZoomProcess, Text: number, Cell: numberAndCommand,
	OfSample: threadSerial,
	Identify: func(_ *Reader, s sample, _ location) ID { return ID{Number: int64(s.Thread.PID)} },
	Fields:   func(v *Value) []table.Field { return []table.Field{table.IntField("pid", v.Number)} },
}

// CPU is the processor that took a sample.
var CPU = &Key{
	Name: "cpu", Title: "CPU", Help: "a CPU", IsNumber: true, Text: number,
	Needs:    Needs{Field: perffile.SampleCPU, Lack: "the samples do not say which CPU took them; record with --sample-cpu or -a"},
	OfSample: func(_ *Reader, s sample) uint64 { return uint64(uint32(s.CPU)) },
	Identify: func(_ *Reader, s sample, _ location) ID { return ID{Number: int64(s.CPU)} },
	Cell:     func(v *Value) string { return fmt.Sprintf("%.3d", v.Number) },
	Fields:   func(v *Value) []table.Field { return []table.Field{table.IntField("cpu", v.Number)} },
}

// Trace is the text of a tracepoint's fields.
var Trace = &Key{
	Name: "trace", Title: "Trace output", Help: "the text of a tracepoint's fields",
	OfSample: (*Reader).traceHash,
	Identify: func(r *Reader, s sample, _ location) ID { return ID{Name: string(r.Session.AppendTrace(nil, s))} },
}

// Object is a frame's binary.
var Object = &Key{
	Name: "dso", Title: "Shared Object", Help: "a binary, a module, the kernel or all BPF code", Reserved: 16, Drop: 2, Zoom: ZoomObject,
	Identify: func(_ *Reader, _ sample, l location) ID { return ID{Name: l.Object.Name} },
	Filter:   func(f *resolve.Filter) []string { return f.Objects },
}

// Symbol is a frame's function.
var Symbol = &Key{
	Name: "symbol", Title: "Symbol", Help: "a function", Ragged: true, Reserved: 22, Zoom: ZoomCode, Fields: symbolFields,
	Identify: func(r *Reader, _ sample, l location) ID { return r.FunctionID(l) },
	Text:     func(v *Value) string { return v.Reader.FunctionName(v.Location) },
	Cell:     func(v *Value) string { return modeTag(v) + v.Reader.FunctionName(v.Location) },
	Filter:   func(f *resolve.Filter) []string { return f.Symbols },
}

func modeTag(v *Value) string { return "[" + resolve.ModeLetter(v.Location.Object.Mode) + "] " }

func symbolAndOffset(v *Value) string {
	if v.Location.Function == nil {
		return v.Name
	}
	return fmt.Sprintf("%s+%#x", v.Reader.FunctionName(v.Location), v.Number)
}

func symbolFields(v *Value) []table.Field {
	fields := []table.Field{table.TextField("symbol", v.Name), table.TextField("mode", resolve.ModeName(v.Location.Object.Mode))}
	if v.Location.IsInlined() {
		fields = append(fields, table.FieldOf("inlined", true))
	}
	if label := v.Reader.Functions.Label(v.Location, v.Name); label != v.Name {
		fields = append(fields, table.TextField("label", label))
	}
	return fields
}

// Parent is the innermost caller that matches a pattern.
var Parent = &Key{
	Name: "parent", Title: "Parent symbol", Help: "the innermost caller that matches --parent",
	Needs: Needs{Stacks: true, Field: perffile.SampleCallchain, Lack: "parents are found in call stacks, which the recording lacks; record with -g"},
	OfSample: func(r *Reader, s sample) uint64 {
		if l := r.parent(s); l != nil {
			return uint64(l.ID)
		}
		return 0
	},
	Identify: func(r *Reader, s sample, _ location) ID {
		if l := r.parent(s); l != nil {
			return ID{Name: l.Name()}
		}
		return ID{Name: "[other]"}
	},
}

const notBPF = "[not BPF]"

// Program is the BPF program that ran, called what ran, or was being reached.
var Program = &Key{
	Name: "prog", Title: "Program", Help: "a BPF program on an attach point", Fields: programFields,
	OfSample: runnerSerial,
	Identify: func(r *Reader, s sample, _ location) ID { return r.programID(runner(s)) },
	Text: func(v *Value) string {
		if v.Program == nil {
			return notBPF
		}
		return v.Reader.programLabel(v.Program)
	},
}

// ProgramID is Program with each load apart.
var ProgramID = &Key{
	Name: "prog_id", Title: "Program:Id", Help: "a load of a BPF program", Fields: programFields,
	OfSample: runnerSerial,
	Identify: func(r *Reader, s sample, _ location) ID {
		id := r.programID(runner(s))
		if id.Program != nil {
			id.Number = int64(runner(s).ID)
		}
		return id
	},
	Text: func(v *Value) string {
		if v.Number == 0 {
			return Program.Text(v)
		}
		return v.Name + ":" + number(v)
	},
}

func programFields(v *Value) []table.Field {
	if v.Program == nil {
		return nil
	}
	fields := textField("prog", v.Name)
	if v.Number != 0 {
		fields = append(fields, table.IntField("prog_id", v.Number))
	}
	if v.Reader.programLabel(v.Program) != v.Name {
		fields = append(fields, textField("prog_attach", v.Program.Attach)...)
		fields = append(fields, textField("prog_tag", v.Program.Tag)...)
	}
	return fields
}

// UnknownOwner stands for the owner of programs that no process holds or was seen to load.
const UnknownOwner = "[unknown]"

// OwnerText writes an owner as bpftool does.
func OwnerText(o bpfprog.Owner) string {
	if o.PID == 0 {
		return cmp.Or(o.Comm, UnknownOwner)
	}
	return fmt.Sprintf("%s(%d)", o.Comm, o.PID)
}

// Owner is the process that answers for a sample.
var Owner = &Key{
	Name: "owner", Title: "Owner", Help: "a process, with the BPF programs that it owns", Flat: true,
	OfSample: func(r *Reader, s sample) uint64 {
		if serial := runnerSerial(r, s); serial != 0 {
			return 2*serial + 1
		}
		return 2 * threadSerial(r, s)
	},
	Identify: func(r *Reader, s sample, _ location) ID { return r.ownerID(s) },
	Text:     func(v *Value) string { return OwnerText(v.owner()) },
	Fields: func(v *Value) []table.Field {
		fields := textField("owner", cmp.Or(v.owner().Comm, UnknownOwner))
		if v.Number != 0 {
			fields = append(fields, table.IntField("owner_pid", v.Number))
		}
		return fields
	},
}

// Map is the map that a BPF program's call worked on.
var Map = &Key{
	Name: "map", Title: "Map", Help: "a BPF map, with the time in operations on it", Flat: true, Selects: true,
	Needs: Needs{Locks: true, Field: perffile.SampleCallchain, Lack: "helpers are tied to their maps by call stacks, which the recording lacks; record with -g"},
	OfSample: func(_ *Reader, s sample) uint64 {
		switch m, isOperation := mapOf(s); {
		case m != nil:
			return uint64(m.ID) + 2
		case isOperation:
			return 1
		}
		return 0
	},
	Identify: func(_ *Reader, s sample, _ location) ID {
		if m, _ := mapOf(s); m != nil {
			return ID{Name: cmp.Or(m.Name, "[unnamed]"), Number: int64(m.ID)}
		}
		return ID{Name: UnknownMap}
	},
	Fields: func(v *Value) []table.Field {
		fields := textField("map", v.Name)
		if m := v.usedMap(); m != nil {
			capacity, what := m.Capacity()
			fields = append(fields, table.IntField("map_id", v.Number), table.TextField("map_type", m.Type.String()),
				table.FieldOf("map_capacity", capacity), table.TextField("map_capacity_unit", what))
			if m.Memory > 0 {
				fields = append(fields, table.FieldOf("map_memory_bytes", m.Memory))
			}
		}
		return fields
	},
	Details: []table.Column[*Value]{
		mapDetail("Map id", "map_id", table.Figure, 0, func(m *bpfprog.Map) table.Value { return table.Count(uint64(m.ID)) }),
		mapDetail("Type", "map_type", table.Text, 0, func(m *bpfprog.Map) table.Value { return table.Name(m.Type.String()) }),
		mapDetail("Memory", "map_memory_bytes", table.Figure, 3, func(m *bpfprog.Map) table.Value {
			if m.Memory == 0 {
				return table.Value{}
			}
			return table.Number(float64(m.Memory), unit.Bytes.Format(float64(m.Memory)))
		}),
		mapDetail("Capacity", "map_capacity", table.Figure, 4, func(m *bpfprog.Map) table.Value {
			capacity, what := m.Capacity()
			return table.Number(float64(capacity), unit.Commas(uint64(capacity))+" "+what)
		}),
	},
}

// UnknownMap stands for a map that the recording or the bytecode does not tell.
const UnknownMap = "[unknown]"

func mapDetail(title, field string, role table.Role, drop int, value func(*bpfprog.Map) table.Value) table.Column[*Value] {
	return table.Column[*Value]{Title: title, Field: field, Role: role, Drop: drop, Value: func(v *Value) table.Value {
		if m := v.usedMap(); m != nil {
			return value(m)
		}
		return table.Value{}
	}}
}
