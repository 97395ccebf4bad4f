package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// progressBar shows how much of a file has been read, once reading has taken
// long enough to be noticed.
type progressBar struct {
	out    *os.File
	reader *perffile.Reader
	calls  uint
	next   time.Time
	shown  bool
}

const progressInterval = 200 * time.Millisecond

// newProgressBar returns nil unless a terminal is watching a file being read.
func newProgressBar(out *os.File, r *perffile.Reader) *progressBar {
	if !isTerminal(out) || r.Progress() < 0 {
		return nil
	}
	return &progressBar{out: out, reader: r, next: time.Now().Add(progressInterval)}
}

func (p *progressBar) tick() {
	const callsPerLook, width = 256, 40
	if p.calls++; p.calls%callsPerLook != 0 || time.Now().Before(p.next) {
		return
	}
	done := min(max(p.reader.Progress(), 0), 1)
	fmt.Fprintf(p.out, "\rReading [%-*s] %3.0f%%", width, strings.Repeat("=", int(done*width)), 100*done)
	p.next, p.shown = time.Now().Add(progressInterval), true
}

func (p *progressBar) clear() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
