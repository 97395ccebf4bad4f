package tracefmt

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Collect builds the tracing data for tracepoints named like "sched:sched_switch", from
// this machine's tracefs, as in os.DirFS("/sys/kernel/tracing"). The result is not padded.
func Collect(tracefs fs.FS, tracepoints []string) ([]byte, error) {
	systems := map[string][][]byte{}
	for _, tracepoint := range slices.Compact(slices.Sorted(slices.Values(tracepoints))) {
		system, name, _ := strings.Cut(tracepoint, ":")
		format, err := fs.ReadFile(tracefs, path.Join("events", system, name, "format"))
		if err != nil {
			return nil, fmt.Errorf("tracepoint %s: %w", tracepoint, err)
		}
		systems[system] = append(systems[system], format)
	}

	native := binary.NativeEndian
	bigEndian := native.AppendUint16(nil, 1)[1]
	data := append([]byte(magic+"0.6\x00"), bigEndian, strconv.IntSize/8)
	data = native.AppendUint32(data, uint32(os.Getpagesize()))
	for _, name := range []string{"header_page", "header_event"} {
		header, err := fs.ReadFile(tracefs, "events/"+name)
		if err != nil {
			return nil, fmt.Errorf("tracefs: %w", err)
		}
		data = appendBlock(append(data, name+"\x00"...), header)
	}
	data = appendFormats(data, systems["ftrace"])
	delete(systems, "ftrace")
	data = native.AppendUint32(data, uint32(len(systems)))
	for _, system := range slices.Sorted(maps.Keys(systems)) {
		data = appendFormats(append(data, system+"\x00"...), systems[system])
	}
	data = native.AppendUint32(data, 0) // no kallsyms

	// Without these, which lockdown hides, a constant string shows as its address.
	constants, _ := fs.ReadFile(tracefs, "printk_formats")
	data = append(native.AppendUint32(data, uint32(len(constants))), constants...)
	return appendBlock(data, nil), nil // no saved_cmdlines: the recording has its own names
}

func appendFormats(data []byte, formats [][]byte) []byte {
	data = binary.NativeEndian.AppendUint32(data, uint32(len(formats)))
	for _, format := range formats {
		data = appendBlock(data, format)
	}
	return data
}

func appendBlock(data, block []byte) []byte {
	return append(binary.NativeEndian.AppendUint64(data, uint64(len(block))), block...)
}
