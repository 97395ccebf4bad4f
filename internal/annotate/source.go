package annotate

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/bpfprof/bpfprof/internal/regfile"
)

// maxSourceSize is far above amalgamations such as SQLite's.
const maxSourceSize = 64 << 20

// sourceFiles finds the source files of one listing. A nil value has none.
type sourceFiles struct {
	dirs []string
	// known is the text of lines that the recording has. A file that disagrees
	// is another version, and is not used.
	known   map[string]map[int]string
	files   map[string][]string // nil for one that is missing or differs
	missing []string
	notes   []string
}

// lines returns a file's lines, or nil.
func (s *sourceFiles) lines(file string) []string {
	if s == nil || file == "" {
		return nil
	}
	lines, ok := s.files[file]
	if !ok {
		lines = s.find(file)
		s.files[file] = lines
	}
	return lines
}

func (s *sourceFiles) text(at Position) string {
	if lines := s.lines(at.File); at.Number > 0 && at.Number <= len(lines) {
		return lines[at.Number-1]
	}
	return ""
}

// find tries ever shorter ends of the file's path under each directory, and
// then the path itself.
func (s *sourceFiles) find(file string) []string {
	var candidates []string
	for _, dir := range s.dirs {
		// Cleaning it as an absolute path drops the leading "..".
		for tail, more := path.Clean("/" + file)[1:], true; more; _, tail, more = strings.Cut(tail, "/") {
			candidates = append(candidates, filepath.Join(dir, tail))
		}
	}
	var differs string
	for _, candidate := range append(candidates, file) {
		lines := readLines(candidate)
		if lines == nil {
			continue
		}
		number := s.firstDifference(file, lines)
		if number == 0 {
			return lines
		}
		if differs == "" {
			differs = fmt.Sprintf("%s is not the source that was compiled: its line %d differs", candidate, number)
		}
	}
	if differs != "" {
		s.notes = append(s.notes, differs)
	} else {
		s.missing = append(s.missing, file)
	}
	return nil
}

func (s *sourceFiles) firstDifference(file string, lines []string) (first int) {
	for number, text := range s.known[file] {
		if (number > len(lines) || strings.TrimSpace(lines[number-1]) != strings.TrimSpace(text)) && (first == 0 || number < first) {
			first = number
		}
	}
	return first
}

func readLines(name string) []string {
	f, err := regfile.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	// Files of /proc claim a size of 0, and reading one can block.
	info, err := f.Stat()
	if err != nil || info.Size() == 0 || info.Size() > maxSourceSize {
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(f, info.Size()))
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n"), "\n")
}

// attachSources gives the functions their source files, and their blocks any
// text that they lack.
func attachSources(functions []*Function, dirs []string) *sourceFiles {
	s := &sourceFiles{dirs: dirs, known: map[string]map[int]string{}, files: map[string][]string{}}
	for _, f := range functions {
		for _, block := range f.Blocks {
			if block.Number > 0 && block.Text != "" {
				if s.known[block.File] == nil {
					s.known[block.File] = map[int]string{}
				}
				s.known[block.File][block.Number] = block.Text
			}
		}
	}
	for _, f := range functions {
		f.sources = s
		for i := range f.Blocks {
			if block, text := &f.Blocks[i], s.text(f.Blocks[i].Position); block.Text == "" {
				block.Text = text
			}
		}
	}
	return s
}
