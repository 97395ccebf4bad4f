package cli

import (
	"fmt"
	"os"

	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// checkOverwrite refuses to put output over a recording or a bundle, unless that is what the output is.
func checkOverwrite(path string, output archive.Content) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	switch content, err := archive.IdentifyFile(path); {
	case err != nil:
		return fmt.Errorf("%s could be a recording, and will not be overwritten: %w", path, err)
	case content != archive.OtherContent && content != output:
		return fmt.Errorf("%s is a %s, and will not be overwritten; choose another name for the output", path, content)
	}
	return nil
}
