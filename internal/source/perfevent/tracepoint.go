package perfevent

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

var errNoTracefs = errors.New("tracepoints need tracefs, which is not mounted; run: sudo mount -t tracefs tracefs /sys/kernel/tracing")

// tracepoints returns the "system:name" of each tracepoint that matches a pattern of that form.
func (m Machine) tracepoints(pattern string) ([]string, error) {
	if m.Tracing == nil {
		return nil, errNoTracefs
	}
	if _, err := fs.ReadDir(m.Tracing, "events"); errors.Is(err, fs.ErrPermission) {
		return nil, errors.New("this user may not read tracefs, which describes the tracepoints; run as root")
	} else if err != nil {
		return nil, errNoTracefs
	}
	system, name, _ := strings.Cut(pattern, ":")
	files, err := fs.Glob(m.Tracing, "events/"+system+"/"+name+"/id")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.Replace(path.Dir(strings.TrimPrefix(file, "events/")), "/", ":", 1)
	}
	return names, err
}

func (m Machine) findTracepoints(e eventText) ([]Selector, error) {
	names, err := m.tracepoints(e.name)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("this kernel has no such tracepoint; 'bpfprof list tracepoint' shows those it has")
	}
	selectors := make([]Selector, len(names))
	for i, name := range names {
		text, err := fs.ReadFile(m.Tracing, "events/"+strings.Replace(name, ":", "/", 1)+"/id")
		if err != nil {
			return nil, err
		}
		id, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the id of %s: %w", name, err)
		}
		selectors[i] = Selector{Name: name, Type: perffile.TypeTracepoint, Config: id, Tracepoint: name}
		if err := selectors[i].applyCommonTerms(parseTerms(e.terms)); err != nil {
			return nil, err
		}
	}
	return selectors, nil
}
