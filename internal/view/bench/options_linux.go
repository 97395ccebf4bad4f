package bench

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/mapdump"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

const (
	maxDumpSize     = 2 << 30
	maxSettingsSize = 16 << 20
	maxContextSize  = 1<<16 - 1
)

// Options say what to measure.
type Options struct {
	Objects  []string // one path, or the old and the new
	Programs []string // all if empty
	// Data, Capture and Context are paths.
	Data, Capture, Context string
	Maps                   []string // each NAME=FILE
	Variables              []string // each NAME=VALUE or @FILE
	Duration               time.Duration
	CPU                    int // -1 for the first that this process may use
	// Recording is where to keep the samples, or "". Version and Cmdline go into its header.
	Recording string
	Version   string
	Cmdline   []string
	// Progress, if set, is told how much is done, from 0 to 1.
	Progress func(done float64)
}

// Inputs returns the paths of the files that are read.
func (o *Options) Inputs() []string {
	paths := append([]string{o.Data, o.Capture, o.Context}, o.Objects...)
	for _, argument := range o.Maps {
		_, path, _ := strings.Cut(argument, "=")
		paths = append(paths, path)
	}
	for _, argument := range o.Variables {
		if path, isFile := strings.CutPrefix(argument, "@"); isFile {
			paths = append(paths, path)
		}
	}
	return paths
}

func readBinary(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case testrun.IsCapture(data):
		return nil, fmt.Errorf("%s is a capture; give it with --pcap", path)
	case int64(len(data)) > limit:
		return nil, fmt.Errorf("%s is larger than %s bytes", path, unit.Commas(uint64(limit)))
	}
	return data, nil
}

// readInput sets the packets and the context, and their description.
func (m *measurement) readInput() error {
	var err error
	if m.Context != "" {
		m.input.Context, err = readBinary(m.Context, maxContextSize)
		if err != nil {
			return fmt.Errorf("--ctx: %w", err)
		}
	}
	switch {
	case m.Capture != "":
		if err := m.readCapture(); err != nil {
			return fmt.Errorf("--pcap: %w", err)
		}
	case m.Data != "":
		packet, err := readBinary(m.Data, testrun.MaxPacketSize)
		if err != nil {
			return fmt.Errorf("--data: %w", err)
		}
		m.input.Packets = [][]byte{packet}
		m.result.Input = fmt.Sprintf("the packet in %s, of %s", m.Data, unit.Counted(uint64(len(packet)), "byte"))
	default:
		packet, description, err := testrun.DefaultPacket()
		if err != nil {
			return err
		}
		m.input.Packets = [][]byte{packet}
		m.result.Input = "the default packet, " + description + "; give yours with --data or --pcap"
	}
	return nil
}

func (m *measurement) readCapture() error {
	file, err := os.Open(m.Capture)
	if err != nil {
		return err
	}
	defer file.Close()
	capture, err := testrun.ReadCapture(file)
	if err != nil {
		return fmt.Errorf("%s: %w", m.Capture, err)
	}
	m.input.Packets = capture.Packets
	count := unit.Counted(uint64(len(capture.Packets)), "packet")
	if capture.More {
		count = "first " + count
		m.note("%s is longer than bench's limit, so only its %s ran", m.Capture, count)
	}
	m.result.Input = fmt.Sprintf("the %s of %s, in turn", count, m.Capture)
	if capture.Cut {
		m.note("%s ends in the middle of a packet, which is left out", m.Capture)
	}
	if capture.Padded > 0 {
		m.note("%s has only the start of %s; the rest of each is zeros", m.Capture, unit.Counted(uint64(capture.Padded), "packet"))
	}
	return nil
}

func (m *measurement) fillMaps() error {
	type named struct {
		name string
		dump testrun.Dump
	}
	var dumps []named
	inner := map[uint32]testrun.Dump{}
	for _, argument := range m.Maps {
		name, path, _ := strings.Cut(argument, "=")
		if name == "" || path == "" {
			return fmt.Errorf("--map takes NAME=FILE, not %q", argument)
		}
		text, err := files.ReadText(path, maxDumpSize)
		if err != nil {
			return fmt.Errorf("--map %s: %w", name, err)
		}
		dump := testrun.Dump{Path: path, Text: text}
		if id, err := strconv.ParseUint(name, 10, 32); err == nil {
			inner[uint32(id)] = dump
		} else {
			dumps = append(dumps, named{name, dump})
		}
	}
	wanted := map[uint32]bool{}
	findInner := func(id uint32) (testrun.Dump, bool) {
		wanted[id] = true
		dump, found := inner[id]
		return dump, found
	}
	for _, d := range dumps {
		err := m.eachObjectWith("map", d.name, (*testrun.Object).Maps, func(object *testrun.Object) (bool, error) {
			name, found := object.FindMap(d.name)
			if !found {
				return false, nil
			}
			m.filled = append(m.filled, name)
			return true, object.Fill(name, d.dump, findInner)
		})
		if err != nil {
			return fmt.Errorf("--map %s=%s: %w", d.name, d.dump.Path, err)
		}
	}
	for id := range inner {
		if !wanted[id] {
			return fmt.Errorf("--map %d: no dump of a map of maps has an inner map with this id; name other maps as the object does", id)
		}
		delete(wanted, id)
	}
	if len(wanted) > 0 {
		m.note("%s of which a dump has only the id ran empty; give the entries of each as in --map %d=FILE",
			unit.Counted(uint64(len(wanted)), "inner map"), slices.Min(slices.Collect(maps.Keys(wanted))))
	}
	return nil
}

// eachObjectWith applies something to the objects that have a map or a variable. One of a pair may lack it.
func (m *measurement) eachObjectWith(what, name string, all func(*testrun.Object) []string, apply func(*testrun.Object) (bool, error)) error {
	var lacking, known []string
	for _, object := range m.objects {
		found, err := apply(object)
		if err != nil && len(m.objects) > 1 {
			return fmt.Errorf("for %s: %w", object.Path, err)
		} else if err != nil {
			return err
		}
		if !found {
			lacking = append(lacking, object.Path)
			known = append(known, all(object)...)
		}
	}
	if len(lacking) == len(m.objects) {
		return noSuch(what, name, lacking, known)
	}
	if len(lacking) > 0 {
		m.note("%s has no %s %s, so only the other object got it", lacking[0], what, name)
	}
	return nil
}

func noSuch(what, name string, paths, known []string) error {
	slices.Sort(known)
	known = slices.Compact(known)
	message := fmt.Sprintf("there is no %s %q in %s", what, name, strings.Join(slices.Compact(paths), " or "))
	if len(known) == 0 {
		return errors.New(message)
	}
	return fmt.Errorf("%s; the %ss are %s", message, what, strings.Join(known, ", "))
}

func (m *measurement) setVariables() error {
	for _, argument := range m.Variables {
		path, isFile := strings.CutPrefix(argument, "@")
		if !isFile {
			if err := m.setVariable(argument); err != nil {
				return fmt.Errorf("--set %s: %w", argument, err)
			}
			continue
		}
		text, err := files.ReadText(path, maxSettingsSize)
		if err != nil {
			return fmt.Errorf("--set: %w", err)
		}
		if strings.TrimSpace(text) == "" {
			return fmt.Errorf("--set: %s is empty", path)
		}
		for i, line := range files.Lines(text) {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			if err := m.setVariable(line); err != nil {
				return fmt.Errorf("--set %s: line %d: %w", argument, i+1, err)
			}
		}
	}
	return nil
}

func (m *measurement) setVariable(assignment string) error {
	path, text, found := strings.Cut(assignment, "=")
	if !found {
		return errors.New("expected NAME=VALUE")
	}
	path = strings.TrimSpace(path)
	value, err := mapdump.ParseValue(text)
	if err != nil {
		return err
	}
	name := mapdump.VariableOf(path)
	return m.eachObjectWith("variable", name, (*testrun.Object).Variables, func(object *testrun.Object) (bool, error) {
		if !slices.Contains(object.Variables(), name) {
			return false, nil
		}
		return true, object.Set(path, value)
	})
}
