// Package config reads and edits perf's configuration files.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// SystemFile holds the settings of all users.
const SystemFile = "/etc/perfconfig"

const (
	maxFileSize  = 1 << 20
	maxValueSize = 4096 // of one that is continued over lines
)

// Setting is one assignment in a file.
type Setting struct {
	Key   string // such as "report.sort-order": lower case, and with - for _
	Value string
	File  string
	Line  int

	lastLine int
	plain    bool // its lines hold nothing else, and it takes its section from above
}

// Origin returns "file:line".
func (s Setting) Origin() string {
	return s.File + ":" + strconv.Itoa(s.Line)
}

// ParseBool reads a value as a switch.
func ParseBool(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off", "":
		return false, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil {
		return false, errors.New("expected true or false")
	}
	return n != 0, nil
}

// Config is the settings in force. Its zero value has none.
type Config struct {
	// Settings has the last assignment to each key, in the order of the keys.
	Settings []Setting
	// Notes says which files were left unread, and why.
	Notes []string
}

// Lookup returns the setting of a key.
func (c Config) Lookup(key string) (Setting, bool) {
	i := slices.IndexFunc(c.Settings, func(s Setting) bool { return SameKey(s.Key, key) })
	if i < 0 {
		return Setting{}, false
	}
	return c.Settings[i], true
}

// SameKey ignores case, and that perf spells some keys with _ and others with -.
func SameKey(a, b string) bool {
	return canonical(a) == canonical(b)
}

func canonical(key string) string {
	return strings.ReplaceAll(strings.ToLower(key), "_", "-")
}

// UserFile returns $PERF_CONFIG, else ~/.perfconfig, else "".
func UserFile() string {
	if file := os.Getenv("PERF_CONFIG"); file != "" {
		return file
	}
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, ".perfconfig")
	}
	return ""
}

// Load reads the files that perf reads: $PERF_CONFIG alone, or else SystemFile and then
// ~/.perfconfig, unless PERF_CONFIG_NOSYSTEM or PERF_CONFIG_NOGLOBAL is set.
func Load() (Config, error) {
	if file := os.Getenv("PERF_CONFIG"); file != "" {
		settings, err := read(file)
		return Config{Settings: lastOfEach(settings)}, err
	}
	var paths []string
	if !isSet("PERF_CONFIG_NOSYSTEM") {
		paths = append(paths, SystemFile)
	}
	if !isSet("PERF_CONFIG_NOGLOBAL") {
		paths = append(paths, UserFile())
	}
	return LoadFiles(paths...)
}

// LoadFiles reads those of the files that exist. Later ones win.
func LoadFiles(paths ...string) (Config, error) {
	var c Config
	for _, file := range paths {
		info, err := os.Stat(file)
		if err != nil {
			continue // also when HOME is another user's, and closed to this one
		}
		// Under sudo, HOME may be another user's, whose settings must not steer root.
		if files.IsForeign(info) {
			c.Notes = append(c.Notes, fmt.Sprintf("%s is ignored: it belongs to neither you nor root", file))
			continue
		}
		if info.Mode()&fs.ModeNamedPipe != 0 {
			return Config{}, fmt.Errorf("%s is a named pipe, not a file", file)
		}
		settings, err := read(file)
		if errors.Is(err, fs.ErrPermission) {
			c.Notes = append(c.Notes, fmt.Sprintf("%s is ignored: you may not read it", file))
		} else if err != nil {
			return Config{}, err
		}
		c.Settings = append(c.Settings, settings...)
	}
	c.Settings = lastOfEach(c.Settings)
	return c, nil
}

func isSet(variable string) bool {
	on, _ := ParseBool(os.Getenv(variable))
	return on
}

func lastOfEach(settings []Setting) []Setting {
	slices.Reverse(settings)
	slices.SortStableFunc(settings, func(a, b Setting) int { return strings.Compare(a.Key, b.Key) })
	return slices.CompactFunc(settings, func(a, b Setting) bool { return a.Key == b.Key })
}

func read(file string) ([]Setting, error) {
	text, err := files.ReadText(file, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(file, text)
}
