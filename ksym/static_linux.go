package ksym

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// staticSymbols are those of the running kernel and its modules.
type staticSymbols struct {
	table   *kernelsym.Table
	modules string
	checked time.Time
}

func (s *staticSymbols) load() error {
	modules := moduleAddresses()
	table, err := kernelsym.LoadKallsyms(kernelsym.LiveKallsyms)
	if err != nil {
		return fmt.Errorf("cannot read the kernel's symbols: %w", err)
	}
	*s = staticSymbols{table, modules, time.Now()}
	return nil
}

func (s *staticSymbols) lookup(addr uint64) (Symbol, bool) {
	found, ok := s.table.Lookup(addr)
	// Modules come and go with no record of it.
	if (!ok || found.Module != "") && time.Since(s.checked) > time.Second {
		if s.checked = time.Now(); moduleAddresses() != s.modules && s.load() == nil {
			found, ok = s.table.Lookup(addr)
		}
	}
	if !ok || found.Generated() {
		return Symbol{}, false
	}
	return Symbol{Name: found.Name, Function: found.Name, Module: found.Module, Addr: found.Addr, Size: found.Size}, true
}

// moduleAddresses returns a text that changes when a module comes or goes.
func moduleAddresses() string {
	list, _ := os.ReadFile("/proc/modules") // a kernel may have none
	var addresses strings.Builder
	for line := range strings.Lines(string(list)) {
		if fields := strings.Fields(line); len(fields) >= 6 {
			addresses.WriteString(fields[0] + fields[5])
		}
	}
	return addresses.String()
}
