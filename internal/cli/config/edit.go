package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Set assigns a value to a key in a file, which it creates if need be. The key is written
// as given, since perf minds its spelling. Other lines stay as they are.
func Set(file, key, value string) error {
	target, err := files.Resolve(file)
	if err != nil {
		return files.WriteError(file, err)
	}
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", file)
	} else if err == nil && files.IsForeign(info) {
		return fmt.Errorf("%s %w, who would lose it; set PERF_CONFIG to a file of your own", file, files.ErrForeign)
	}
	text, err := files.ReadText(target, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err = assign(file, text, key, value)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(target, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(target))); err != nil {
		return files.WriteError(file, err)
	}
	return nil
}

func assign(file, text, key, value string) (string, error) {
	section, name, _ := strings.Cut(key, ".")
	if !isName(section) || !isName(name) || strings.Contains(name, ".") {
		return "", fmt.Errorf("%q is not a key such as report.children", key)
	}
	if strings.Contains(value, "\r") {
		return "", errors.New("a value cannot hold a carriage return")
	}
	settings, err := parse(file, text)
	if err != nil {
		return "", err
	}
	lines, line := files.Lines(text), "\t"+name+" = "+quote(value)
	if old, found := (Config{Settings: lastOfEach(settings)}).Lookup(key); found && old.plain {
		return strings.Join(slices.Replace(lines, old.Line-1, old.lastLine, line), "\n"), nil
	}
	if text == "" {
		lines = nil
	}
	return strings.Join(append(lines, "["+section+"]", line, ""), "\n"), nil
}

func quote(value string) string {
	if plain, err := parseValue(value); err == nil && plain == value {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
