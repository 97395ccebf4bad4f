package report

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// bill is what all BPF cost by one event.
type bill struct {
	*member
	// unsampled is the run time that the timer missed, as a percentage of all CPUs.
	unsampled float64
	// unknown counts the programs that neither samples nor run statistics show.
	unknown uint64
}

func (r *Report) billOf(m *member) bill {
	b := bill{member: m}
	if m.scope.IsAllSampled() {
		return b
	}
	rows := m.ledger.Rows(&m.scope, ledger.ByProgram)
	b.unsampled = ledger.UnsampledPercent(rows, &m.scope)
	for _, row := range rows {
		if row.Source == ledger.Unknown {
			b.unknown++
		}
	}
	return b
}

func (b bill) isEmpty() bool { return b.totals.BPF().Samples == 0 && b.unsampled == 0 }

// wholePercent is the cost of running BPF, with what was only timed if that is of the same whole.
func (b bill) wholePercent() float64 {
	if b.scope.WholeMachine {
		return b.percent(b.totals.BPF()) + b.unsampled
	}
	return b.percent(b.totals.BPF())
}

// compiled returns the time in the code of programs and classic filters.
func (b bill) compiled() resolve.Weight {
	self, interpreted := b.totals.Parts[resolve.PartSelf], b.totals.Interpreter
	return resolve.Weight{Samples: self.Samples - min(self.Samples, interpreted.Samples), Period: self.Period - min(self.Period, interpreted.Period)}
}

// headline states how much of an event went to BPF.
func (b bill) headline() string {
	text := fmt.Sprintf("BPF: %.1f%% of %s samples", b.wholePercent(), unit.Commas(b.totals.All.Samples))
	if !b.isEmpty() {
		text += " (" + b.breakdown() + ")"
	}
	if b.unsampled > 0 && !b.scope.WholeMachine {
		text += fmt.Sprintf("\n# Programs that a timer cannot see were timed at %s of all CPUs.", unit.BriefPercent(b.unsampled))
	}
	if b.unknown > 0 {
		text += fmt.Sprintf("\n# That leaves out %s that a timer cannot see.", unit.Counted(b.unknown, "program"))
	}
	return text
}

func (b bill) breakdown() string {
	share := func(w resolve.Weight) string { return fmt.Sprintf("%.1f%%", b.percent(w)) }
	parts := []string{share(b.compiled()) + " in programs"}
	if b.knowsHelpers() {
		parts = append(parts, share(b.totals.Parts[resolve.PartHelpers])+" in what they call")
	}
	if hooks := b.totals.Parts[resolve.PartHook]; hooks.Samples > 0 {
		parts = append(parts, share(hooks)+" in hooks")
	}
	if b.totals.Interpreter.Samples > 0 {
		parts = append(parts, share(b.totals.Interpreter)+" in the interpreter")
	}
	if b.unsampled > 0 && b.scope.WholeMachine {
		parts = append(parts, fmt.Sprintf("%.1f%% timed", b.unsampled))
	}
	if !b.knowsHelpers() {
		return strings.Join(parts, ", ") + "; record with -g to count what they call"
	}
	return strings.Join(parts, ", ")
}
