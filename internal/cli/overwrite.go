package cli

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/cli/config"
	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// namedInput is a file that a command reads, with the words for its role.
type namedInput struct{ path, role string }

// inputsOf lists the recordings, the configuration files, and the files that any flag but outputFlag names.
func inputsOf(cmd *cobra.Command, outputFlag string, recordings []string) []namedInput {
	const configRole = "the configuration file"
	inputs := []namedInput{{config.SystemFile, configRole}, {config.UserFile(), configRole}}
	for _, path := range recordings {
		inputs = append(inputs, namedInput{path, "the recording that is being read"})
		parts, _ := fs.Glob(os.DirFS(path), "data*") // of the directory format
		for _, part := range parts {
			inputs = append(inputs, namedInput{filepath.Join(path, part), "part of the recording that is being read"})
		}
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == outputFlag {
			return
		}
		for _, path := range filesNamedBy(flag) {
			inputs = append(inputs, namedInput{path, "the input of --" + flag.Name})
		}
	})
	return inputs
}

// filesNamedBy goes by the flag's help, which calls a path FILE, and by file:// in lists.
func filesNamedBy(flag *pflag.Flag) (paths []string) {
	// A flag that may be repeated joins its values with commas.
	values := append(strings.Split(flag.Value.String(), ","), flag.Value.String())
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values = list.GetSlice()
	}
	if placeholder, _ := pflag.UnquoteUsage(flag); strings.Contains(placeholder, "FILE") {
		return values
	}
	for _, value := range values {
		for _, item := range splitOutsideBrackets(value) {
			if path, isFile := strings.CutPrefix(item, listFilePrefix); isFile {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// checkNotAnInput refuses an output, which messages call name, if it is one of the inputs.
func checkNotAnInput(std *streams, name string, output fs.FileInfo, inputs []namedInput) error {
	i := slices.IndexFunc(inputs, func(input namedInput) bool {
		source, err := os.Stat(input.path)
		if input.path == standardStream {
			source, err = std.in.Stat()
		}
		return err == nil && output.Mode().IsRegular() && os.SameFile(source, output)
	})
	if i >= 0 {
		return fmt.Errorf("%s is %s; choose another name for the output", name, inputs[i].role)
	}
	return nil
}

// checkOutput refuses, before any time is spent, a path that cannot be written or must not be.
// It spares inputs, binaries, and recordings and bundles unless that is what the output is.
func checkOutput(std *streams, path string, output archive.Content, inputs []namedInput) error {
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: there is no directory %s", path, filepath.Dir(path))
	}
	if _, err := files.Resolve(path); err != nil {
		return files.WriteError(path, err)
	}
	target, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case target.IsDir():
		return fmt.Errorf("cannot write %s: it is a directory", path)
	case !target.Mode().IsRegular():
		return nil
	}
	if err := checkNotAnInput(std, path, target, inputs); err != nil {
		return err
	}
	file, err := files.Open(path)
	if err != nil {
		return fmt.Errorf("%s could be a recording, and will not be overwritten: %w", path, err)
	}
	defer file.Close()
	content, again := archive.Identify(file)
	// No flag names the binaries and debug files that a recording leads to.
	if head, _, _ := files.Sniff(again, len(elf.ELFMAG)); string(head) == elf.ELFMAG {
		content = "binary"
	}
	if content != archive.OtherContent && content != output {
		return fmt.Errorf("%s is a %s, and will not be overwritten; choose another name for the output", path, content)
	}
	return nil
}
