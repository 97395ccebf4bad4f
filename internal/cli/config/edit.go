package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Set assigns a value to a key in a file, which it creates if need be. The key is written
// as given, since perf minds its spelling. Other lines stay as they are.
func Set(file, key, value string) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", file)
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	text, err := readText(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text, err = assign(file, text, key, value); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file))
	if err != nil {
		return fmt.Errorf("write %s: %w", file, errors.Unwrap(err))
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.WriteString(text)
	if err := errors.Join(err, temporary.Chmod(mode), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), file)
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
	lines, line := splitLines(text), "\t"+name+" = "+quote(value)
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
