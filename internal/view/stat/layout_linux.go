package stat

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// A printer writes results as perf 6.12 does, to the byte, since scripts cut them at fixed places.
type printer struct {
	*Options
	printed int // results so far

	// These describe the result in hand.
	text      strings.Builder
	result    *result
	unitWidth int
}

func (p *printer) print(r result) error {
	p.text.Reset()
	p.result = &r
	p.unitWidth = len("unit")
	for _, row := range r.rows {
		p.unitWidth = max(p.unitWidth, len(row.Unit))
	}
	writeRow := [...]func(*row, []figure){Text: p.textRow, Separated: p.separatedRow, JSONLines: p.jsonRow}[p.Format]
	if p.Format == Text {
		p.header()
	}
	peers := newPeers(r.rows)
	for i := range r.rows {
		writeRow(&r.rows[i], peers.derive(&r.rows[i], float64(r.length)))
	}
	if p.Format == Text && p.Interval == 0 {
		p.footer()
	}
	p.printed++
	_, err := io.WriteString(p.Out, p.text.String())
	return err
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.text, format, args...) }

func (p *printer) isRepeated() bool { return p.Repeat > 1 }

func (p *printer) header() {
	const intervalsPerHeader = 26
	switch {
	case p.Interval == 0 && p.isRepeated():
		p.printf("\n Performance counter stats for %s (%d runs):\n\n", p.Title, len(p.result.times))
	case p.Interval == 0:
		p.printf("\n Performance counter stats for %s:\n\n", p.Title)
	case p.printed%intervalsPerHeader == 0:
		p.printf("#%15s", "time")
		if p.PerCPU {
			p.printf(" %-6s", "cpu")
		}
		p.printf(" %18s %*s events\n", "counts", p.unitWidth, "unit")
	}
}

func timestamp(d time.Duration) string { return fmt.Sprintf("%d.%09d", d/time.Second, d%time.Second) }

// place writes the fields that start a line: the interval and the CPU.
func (p *printer) place(r *row, intervalFormat, cpuFormat string) {
	if p.Interval > 0 {
		p.printf(intervalFormat, timestamp(p.result.end))
	}
	if p.PerCPU {
		p.printf(cpuFormat, r.cpu)
	}
}

// amount returns a row's count with so many decimals, or why it has none.
func amount(r *row, decimals int) string {
	switch {
	case r.Unsupported:
		return "<not supported>"
	case !r.wasCounted():
		return "<not counted>"
	}
	return unit.Fixed(r.amount(), decimals)
}

func usualDecimals(r *row) int {
	if r.Scale == math.Floor(r.Scale) {
		return 0
	}
	return 2
}

func wholePercentRunning(r *row) uint64 {
	if r.Running == r.Enabled {
		return 100
	}
	return uint64(unit.Percent(r.Running, r.Enabled))
}

func (p *printer) textRow(r *row, figures []figure) {
	count := amount(r, usualDecimals(r))
	if p.Commas && r.wasCounted() {
		count = withCommas(count)
	}
	p.place(r, "%16s ", "CPU%-3d ")
	p.printf("%18s %-*s %-32s", count, p.unitWidth, r.Unit, r.Name)
	if len(p.Cgroups) > 0 {
		p.printf(" %-16s", r.cgroup)
	}
	for i, f := range figures {
		if i > 0 {
			p.printf("\n")
			p.place(r, "%16s ", "CPU%-3d         ")
			p.printf("%49s", "")
		}
		comment := ""
		if f.format != "" {
			comment = " # " + fmt.Sprintf(f.format, f.value) + " " + f.unit
		}
		p.printf("%-38s", comment)
	}
	p.noise(r.noise)
	if r.Running != r.Enabled {
		p.printf("  (%.2f%%)", unit.Percent(r.Running, r.Enabled))
	}
	p.printf("\n")
}

func withCommas(number string) string {
	end := strings.IndexByte(number+".", '.')
	for i := end - 3; i > 0; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

func (p *printer) noise(percent float64) {
	if percent != 0 {
		p.printf("  ( +-%6.2f%% )", percent)
	}
}

func (p *printer) separatedRow(r *row, figures []figure) {
	fields := []string{amount(r, usualDecimals(r)), r.Unit, r.Name}
	blanks := 5 // before a further figure, on a line of its own
	if len(p.Cgroups) > 0 {
		fields = append(fields, r.cgroup)
		blanks++
	}
	if p.isRepeated() {
		fields = append(fields, unit.Fixed(r.noise, 2)+"%")
	}
	fields = append(fields, fmt.Sprint(r.Running), fmt.Sprintf("%d.00", wholePercentRunning(r)))
	separator := strings.ReplaceAll(p.Separator, "%", "%%")
	for _, f := range figures {
		if f.format == "" {
			fields = append(fields, "", "")
		} else {
			fields = append(fields, strings.Trim(fmt.Sprintf(f.format, f.value), " %"), f.unit)
		}
		p.place(r, "%s"+separator, "CPU%d"+separator)
		p.printf("%s\n", strings.Join(fields, p.Separator))
		fields = make([]string, blanks)
	}
}

func (p *printer) jsonRow(r *row, figures []figure) {
	quoted := func(text string) []byte { return safetext.AppendJSON(nil, text) }
	for i, f := range figures {
		p.printf("{")
		p.place(r, `"interval" : %s, `, `"cpu" : "%d", `)
		if i == 0 {
			p.printf(`"counter-value" : "%s", "unit" : %s, "event" : %s, `, amount(r, 6), quoted(r.Unit), quoted(r.Name))
			if len(p.Cgroups) > 0 {
				p.printf(`"cgroup" : %s, `, quoted(r.cgroup))
			}
			if p.isRepeated() {
				p.printf(`"variance" : %.2f, `, r.noise)
			}
			p.printf(`"event-runtime" : %d, "pcnt-running" : %d.00, `, r.Running, wholePercentRunning(r))
		}
		p.printf(`"metric-value" : "%f", "metric-unit" : "%s"}`+"\n", f.value, f.unit)
	}
}

func (p *printer) footer() {
	if !p.NoEvents {
		p.printf("\n")
	}
	seconds, deviation := meanAndError(p.result.times)
	if !p.isRepeated() {
		p.printf(" %17.9f seconds time elapsed", seconds)
		if usage := p.result.usage; usage != nil {
			p.printf("\n\n %17.9f seconds user\n %17.9f seconds sys\n", usage.UserTime().Seconds(), usage.SystemTime().Seconds())
		}
		p.printf("\n\n")
		return
	}
	// Two digits of the error are shown.
	decimals := 2 + int(min(7, max(0, math.Ceil(-math.Log10(deviation)))))
	if p.RunTable {
		p.runTable(seconds, decimals)
	}
	p.printf(" %17.*f +- %.*f seconds time elapsed", decimals, seconds, decimals, deviation)
	p.noise(percentOf(deviation, seconds))
	p.printf("\n\n")
}

func (p *printer) runTable(mean float64, decimals int) {
	indent := strings.Repeat(" ", max(1, 18-len(unit.Fixed(mean, decimals))))
	p.printf("%s# Table of individual measurements:\n", indent)
	for _, seconds := range p.result.times {
		const percentPerMark, mostMarks = 5, 100
		marks := min(mostMarks, 1+int(math.Abs(percentOf(seconds-mean, seconds)))/percentPerMark)
		p.printf(" %17.*f (%+.*f) %s\n", decimals, seconds, decimals, seconds-mean, strings.Repeat("#", marks))
	}
	p.printf("\n%s# Final result:\n", indent)
}
