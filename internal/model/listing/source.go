package listing

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// maxSourceSize is far above amalgamations such as SQLite's.
const maxSourceSize = 64 << 20

// sourceFiles finds the source files of one listing. A nil value has none.
type sourceFiles struct {
	dirs []string
	// known is the text of lines that the recording has. A file that disagrees
	// is another version, and is not used.
	known    map[string]map[int]string
	lastLine map[string]int // that has code; a shorter file is not used either
	// own is how the first function's own file was found, and ownPath where.
	own     root
	ownPath string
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
		lines, _ = s.find(file)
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

// candidate is a place where a source file may be.
type candidate struct {
	path string
	root root // of one in a source directory
}

// root pairs a source directory with the start of a compiled path that it stands for.
type root struct{ dir, replaces string }

// candidates returns ever shorter ends of a file's path under each directory,
// and then the path itself.
func (s *sourceFiles) candidates(file string) []candidate {
	var all []candidate
	whole := path.Clean("/" + file)[1:] // as an absolute path, it loses the leading ".."
	for _, dir := range s.dirs {
		for tail, more := whole, true; more; _, tail, more = strings.Cut(tail, "/") {
			all = append(all, candidate{filepath.Join(dir, tail), root{dir, strings.TrimSuffix(whole, tail)}})
		}
	}
	return append(all, candidate{path: file})
}

// isNamesake reports whether a candidate is probably another file with the same
// name, as a project's map.rs is to a library's: the function's own file has
// shown that the directory stands for another place.
func (s *sourceFiles) isNamesake(c candidate) bool {
	return s.own.dir != "" && c.root.dir == s.own.dir && c.root.replaces != "" && c.root != s.own
}

func (s *sourceFiles) find(file string) (lines []string, found candidate) {
	var differs string
	for _, c := range s.candidates(file) {
		if s.known[file] == nil && s.isNamesake(c) {
			continue
		}
		lines := readLines(c.path)
		if lines == nil {
			continue
		}
		if number := s.firstDifference(file, lines); number != 0 {
			differs = cmp.Or(differs, fmt.Sprintf("%s is not the source that was compiled: its line %d differs", c.path, number))
		} else if last := s.lastLine[file]; last > len(lines) {
			differs = cmp.Or(differs, fmt.Sprintf("%s is not the source that was compiled: it has no line %d", c.path, last))
		} else {
			return lines, c
		}
	}
	if differs != "" {
		s.notes = append(s.notes, differs)
	} else {
		s.missing = append(s.missing, file)
	}
	return nil, candidate{}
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
	f, err := files.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	// Files of /proc claim a size of 0, and reading one can block.
	info, err := f.Stat()
	if err != nil || info.Size() == 0 || info.Size() > maxSourceSize {
		return nil
	}
	content, err := io.ReadAll(files.Text(io.LimitReader(f, info.Size())))
	if err != nil {
		return nil
	}
	lines := files.Lines(string(content))
	if last := len(lines) - 1; lines[last] == "" {
		return lines[:last]
	}
	return lines
}

// attachSources gives the functions their source files, and their blocks any
// text that they lack.
func attachSources(functions []*Function, dirs []string) *sourceFiles {
	s := &sourceFiles{dirs: dirs, known: map[string]map[int]string{}, lastLine: map[string]int{}, files: map[string][]string{}}
	for _, f := range functions {
		for _, block := range f.Blocks {
			s.lastLine[block.File] = max(s.lastLine[block.File], block.Number)
			if block.Number > 0 && block.Text != "" {
				if s.known[block.File] == nil {
					s.known[block.File] = map[int]string{}
				}
				s.known[block.File][block.Number] = block.Text
			}
		}
	}
	if file := functions[0].ownFile(); file != "" {
		lines, found := s.find(file)
		s.files[file], s.own, s.ownPath = lines, found.root, found.path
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
