package cli

import (
	"fmt"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
)

func kernelMapLines() (lines []string, err error) {
	mappings, err := recorder.KernelMappings()
	for _, m := range mappings {
		lines = append(lines, fmt.Sprintf("%s %16x %16x %s\n", elfobj.BuildID(m.BuildID), m.Addr, m.Addr+m.Len, m.Path))
	}
	return lines, err
}
