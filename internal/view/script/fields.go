package script

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// scriptFields is a set of the fields of script.
type scriptFields uint32

const (
	fieldComm scriptFields = 1 << iota
	fieldTID
	fieldPID
	fieldTime
	fieldCPU
	fieldEvent
	fieldTrace
	fieldIP
	fieldSym
	fieldDSO
	fieldDSOOffset
	fieldAddr
	fieldSymOffset
	fieldSourceLine
	fieldPeriod
	fieldBranches
	fieldBranchSymbols
	fieldWeight
	fieldPhysAddr
	fieldMisc
	fieldTimeOfDay
	fieldCgroup
	fieldProg

	headingFields = fieldComm | fieldTID | fieldCPU | fieldTime | fieldEvent
	placeFields   = fieldIP | fieldSym | fieldSymOffset | fieldDSO
)

// scriptFieldNames is in the order of the bits.
var scriptFieldNames = strings.Fields(`comm tid pid time cpu event trace ip sym dso dsoff addr symoff srcline period
	brstack brstacksym weight phys_addr misc tod cgroup prog`)

// fieldSources says what a sample must hold for a field.
var fieldSources = map[scriptFields]perffile.SampleType{
	fieldTID: perffile.SampleTID, fieldPID: perffile.SampleTID, fieldTime: perffile.SampleTime, fieldCPU: perffile.SampleCPU,
	fieldIP: perffile.SampleIP, fieldAddr: perffile.SampleAddr, fieldBranches: perffile.SampleBranchStack,
	fieldBranchSymbols: perffile.SampleBranchStack, fieldWeight: perffile.SampleWeight | perffile.SampleWeightStruct,
	fieldPhysAddr: perffile.SamplePhysAddr, fieldTimeOfDay: perffile.SampleTime, fieldCgroup: perffile.SampleCgroup,
}

var eventClasses = map[string]uint32{
	"hw": perffile.TypeHardware, "sw": perffile.TypeSoftware, "trace": perffile.TypeTracepoint,
	"raw": perffile.TypeRaw, "break": perffile.TypeBreakpoint,
}

// FieldChoice is one -F of script.
type FieldChoice struct {
	class         string // of events that it is for; "" for all
	replace       bool
	added, remove scriptFields
}

// ParseFieldChoice reads [hw:|sw:|trace:|raw:|break:]FIELD,... where either
// all fields or none have a + or -.
func ParseFieldChoice(text string) (FieldChoice, error) {
	var choice FieldChoice
	list := text
	if class, rest, found := strings.Cut(text, ":"); found {
		if _, known := eventClasses[class]; !known {
			return choice, fmt.Errorf("%q is not a kind of event; they are hw, sw, trace, raw and break", class)
		}
		choice.class, list = class, rest
	}
	words := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	if len(words) == 0 && choice.class == "" {
		return choice, fmt.Errorf("%q names no field", text)
	}
	choice.replace = len(words) == 0 || !strings.ContainsAny(words[0][:1], "+-")
	for _, word := range words {
		name := strings.TrimLeft(word, "+-")
		i := slices.Index(scriptFieldNames, name)
		switch {
		case i < 0:
			return choice, fmt.Errorf("bpfprof has no field %q; it has %s", name, strings.Join(scriptFieldNames, ", "))
		case choice.replace != (name == word):
			return choice, fmt.Errorf("%q mixes a list of fields with +field or -field", text)
		case word[0] == '-':
			choice.remove |= 1 << i
		default:
			choice.added |= 1 << i
		}
	}
	return choice, nil
}

// fieldsFor applies the choices to an event's defaults. A field that the event
// did not record is dropped, or an error if it was asked for.
func fieldsFor(e *perffile.Event, choices []FieldChoice, stacks, json bool) (scriptFields, error) {
	fields, asked := headingFields|placeFields|fieldPeriod, scriptFields(0)
	switch {
	case e.Attr.Type == perffile.TypeRaw:
		fields |= fieldAddr | fieldWeight | fieldPhysAddr
	case e.Attr.Type == perffile.TypeTracepoint && stacks:
		fields = headingFields | fieldTrace | placeFields
	case e.Attr.Type == perffile.TypeTracepoint:
		fields = headingFields | fieldTrace
	}
	if json { // no layout to keep to
		fields |= fieldPID | fieldProg | fieldPeriod | placeFields
	}
	for _, c := range choices {
		if c.class != "" && eventClasses[c.class] != e.Attr.Type {
			continue
		}
		if c.replace {
			fields, asked = 0, 0
		}
		fields, asked = fields&^c.remove|c.added, asked&^c.remove|c.added
	}
	for field, source := range fieldSources {
		if e.Attr.SampleType&source == 0 {
			fields &^= field
		}
	}
	if lacking := asked &^ fields; lacking != 0 {
		name := scriptFieldNames[bits.TrailingZeros32(uint32(lacking))]
		hint := map[string]string{"cpu": "; record with --sample-cpu", "addr": "; record with -d", "time": "; record with -T", "brstack": "; record with -b"}
		return 0, fmt.Errorf("the samples of %s do not have the field %s%s", e.Name, name, hint[name])
	}
	if fields&fieldDSOOffset != 0 {
		fields |= fieldDSO
	}
	// As in perf, these describe ip, and go with it unless they were asked for.
	if fields&fieldIP == 0 && fields&fieldAddr == 0 {
		fields &^= placeFields &^ asked
	}
	return fields, nil
}
