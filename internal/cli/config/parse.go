package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// parse reads the text of a file in perf's syntax, which is git's.
func parse(file, text string) ([]Setting, error) {
	lines := files.Lines(text)
	var settings []Setting
	section := ""
	for i := 0; i < len(lines); i++ {
		s := Setting{File: file, Line: i + 1}
		line := strings.TrimSpace(lines[i])
		var err error
		if s.plain = !strings.HasPrefix(line, "["); !s.plain {
			section, line, err = parseSection(line)
		}
		if err == nil && !isBlank(line) {
			// A backslash at the end of a line continues the value.
			for err = s.parseAssignment(section, line); errors.Is(err, errContinued) && i+1 < len(lines); {
				i++
				line = strings.TrimRight(line[:len(line)-1]+lines[i], " \t")
				if err = s.parseAssignment(section, line); len(line) > maxValueSize {
					err = fmt.Errorf("the value is longer than %d bytes", maxValueSize)
				}
			}
			s.lastLine = i + 1
			settings = append(settings, s)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, s.Line, err)
		}
	}
	return settings, nil
}

func isBlank(line string) bool {
	return line == "" || line[0] == '#' || line[0] == ';'
}

func isName(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// parseSection reads [name] or [name "subsection"], and returns the rest of the line.
func parseSection(line string) (section, rest string, err error) {
	inside, rest, closed := strings.Cut(line[1:], "]")
	name, subsection, hasSubsection := strings.Cut(inside, `"`)
	if name = strings.TrimSpace(name); !closed || !isName(name) {
		return "", "", fmt.Errorf("expected a section such as [report], found %+.60q", line)
	}
	if section = strings.ToLower(name); hasSubsection {
		section += "." + strings.TrimSuffix(strings.TrimSpace(subsection), `"`)
	}
	return section, strings.TrimSpace(rest), nil
}

var errContinued = errors.New("the file ends after a backslash")

func (s *Setting) parseAssignment(section, line string) (err error) {
	name, value := line, "true" // a name alone is a switch
	if end := strings.IndexAny(line, "=#;"); end >= 0 {
		if name = line[:end]; line[end] == '=' {
			value = line[end+1:]
		}
	}
	if name = strings.ToLower(strings.TrimSpace(name)); !isName(name) {
		return fmt.Errorf(`expected "name = value", found %+.60q`, line)
	}
	// A full name is taken as it stands, as in the output of "perf config".
	switch {
	case strings.Contains(name, "."):
		s.Key, s.plain = canonical(name), false
	case section == "":
		return fmt.Errorf("%q comes before any [section]", name)
	default:
		s.Key = canonical(section + "." + name)
	}
	s.Value, err = parseValue(value)
	return err
}

// parseValue removes quotes, escapes and a comment, and joins words by single spaces.
func parseValue(text string) (string, error) {
	var value []byte
	quoted, spaced := false, false
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		text = text[size:]
		if !quoted && (r == '#' || r == ';') {
			break
		}
		if !quoted && unicode.IsSpace(r) {
			spaced = len(value) > 0
			continue
		}
		if spaced {
			value, spaced = append(value, ' '), false
		}
		switch r {
		case '"':
			quoted = !quoted
		case '\\':
			if text == "" {
				return "", errContinued
			}
			escape := strings.IndexByte(`tbn\"`, text[0])
			if escape < 0 {
				return "", fmt.Errorf(`unknown escape \%.1s: write a backslash as \\`, text)
			}
			value, text = append(value, "\t\b\n\\\""[escape]), text[1:]
		case '“', '”', '„':
			if !quoted {
				return "", fmt.Errorf(`%s is not a quotation mark here: use "`, char)
			}
			fallthrough
		default:
			value = append(value, char...)
		}
	}
	if quoted {
		return "", errors.New("a quotation mark is not closed")
	}
	return string(value), nil
}
