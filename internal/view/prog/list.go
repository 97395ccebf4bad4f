package prog

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/base/table"
)

type programColumn = table.Column[ProgramInfo]

func textColumn(title, field string, text func(ProgramInfo) string) programColumn {
	return programColumn{Title: title, Field: field, Optional: true, Value: func(p ProgramInfo) table.Value { return table.Name(text(p)) }}
}

// countColumn takes 0 for unknown.
func countColumn(title, field string, count func(ProgramInfo) uint64) programColumn {
	return programColumn{Title: title, Field: field, Role: table.Figure, Optional: true, Value: func(p ProgramInfo) table.Value {
		if count(p) == 0 {
			return table.Value{}
		}
		return table.Count(count(p))
	}}
}

func timeColumn(title, field string, text func(ProgramInfo) string) programColumn {
	column := textColumn(title, field, text)
	column.Role = table.Figure
	return column
}

var programColumns = []programColumn{
	countColumn("Id", "id", func(p ProgramInfo) uint64 { return uint64(p.ID) }),
	textColumn("Type", "", func(p ProgramInfo) string { return p.typeName }),
	textColumn("", "type", func(p ProgramInfo) string { return p.Type }),
	textColumn("Name", "name", func(p ProgramInfo) string { return p.Name }),
	textColumn("Tag", "tag", func(p ProgramInfo) string { return p.Tag }),
	countColumn("Xlated", "bytes_xlated", func(p ProgramInfo) uint64 { return uint64(p.details().BytecodeSize) }),
	countColumn("Jited", "bytes_jited", func(p ProgramInfo) uint64 { return uint64(p.details().JITSize) }),
	{Title: "Samples", Field: "samples", Role: table.Figure, Optional: true, Value: samplesValue},
	countColumn("Runs", "run_cnt", func(p ProgramInfo) uint64 { return p.Runs }),
	countColumn("ns/run", "ns_per_run", func(p ProgramInfo) uint64 { return uint64(p.RunTime) / max(1, p.Runs) }),
	timeColumn("Loaded", "loaded", loadedText),
	timeColumn("Unloaded", "unloaded", func(p ProgramInfo) string { return programClock(p.UnloadTime) }),
	textColumn("Loader", "loader", loaderText),
	textColumn("Held by", "", func(p ProgramInfo) string { return programJoin(p.otherHolders(), " ") }),
	textColumn("", "pids", func(p ProgramInfo) string { return programJoin(p.Holders, " ") }),
	textColumn("Attach", "attach", func(p ProgramInfo) string { return p.Attach }),
}

func samplesValue(p ProgramInfo) table.Value {
	if p.Samples == nil {
		return table.Value{}
	}
	return table.Count(*p.Samples)
}

func loadedText(p ProgramInfo) string {
	if isLive := p.Samples == nil; isLive {
		return programDate(p.LoadedAt)
	}
	return programClock(p.LoadTime)
}

func loaderText(p ProgramInfo) string {
	if p.Loader == nil {
		return ""
	}
	return p.Loader.String()
}

// otherHolders returns Holders unless that would only repeat the Loader.
func (p *ProgramInfo) otherHolders() []ProgramProcess {
	if p.Loader != nil && len(p.Holders) == 1 && p.Holders[0] == *p.Loader {
		return nil
	}
	return p.Holders
}

// WriteProgramList writes a row for each program, without the columns that are empty in all.
func WriteProgramList(w io.Writer, programs []ProgramInfo) error {
	return table.Plain[ProgramInfo]{Columns: programColumns}.Write(w, programs)
}

// WriteProgramCSV writes every column of the list.
func WriteProgramCSV(w io.Writer, programs []ProgramInfo) error {
	return table.WriteCSV(w, programColumns, programs)
}
