package usym

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Cause is why a file cannot be used.
type Cause int

// The causes of a MissingError.
const (
	NotFound     Cause = iota + 1 // nothing is at its path or in a cache
	OtherBuild                    // the file at its path has another build id
	Replaced                      // its own build id was not recorded, and another file is now at its path
	Unverified                    // the recording is from elsewhere and has no build id for it
	Unreadable                    // it cannot be opened, or is damaged
	NoPerfMap                     // a process ran generated code, and left no perf map
	OtherProcess                  // the perf map or jitdump at its path is not the recorded process's
	LaterDump                     // the jitdump at its path begins after the recording's last sample
	Stripped                      // it was opened, but names only the functions that it exports
)

const bringFiles = "give the recorded files with --symfs DIR or DEBUGINFOD_URLS, or run 'bpfprof archive' where it was recorded"

var causes = map[Cause]struct{ cause, cure string }{
	NotFound:     {"not found", bringFiles},
	OtherBuild:   {"build id differs from the recorded one", bringFiles},
	Replaced:     {"replaced since it was mapped", "give the old file with --symfs DIR; bpfprof record keeps a copy unless it is given -N"},
	Unverified:   {"recorded on another system without a build id", "if the files here are the same, pass --symfs /"},
	Unreadable:   {"cannot be read", "give a readable copy with --symfs DIR"},
	NoPerfMap:    {"no perf map for generated code", "have the runtime write one, or a jitdump (node --perf-basic-prof, python -X perf, java -XX:+DumpPerfMapAtExit)"},
	OtherProcess: {"the file is another process's", "if it is the right one, pass --symfs /"},
	LaterDump:    {"it begins after the last sample, so a later process overwrote it", "record without -N, which keeps a copy"},
	Stripped:     {"stripped, and no debug file was found", "install the debug packages, or set DEBUGINFOD_URLS"},
}

// MissingError says why there are no symbols for a file.
type MissingError struct {
	Path    string
	BuildID elfobj.BuildID // as recorded
	Cause   Cause
	Err     error // a detail, or nil
}

// Error gives the file, the cause and the cure.
func (e *MissingError) Error() string { return Summarize([]*MissingError{e})[0] }

// Unwrap returns Err.
func (e *MissingError) Unwrap() error { return e.Err }

// Summarize describes any number of errors in one line for each cause. Each
// line names the first few files, so put those that matter most first.
func Summarize(errs []*MissingError) []string {
	const shown = 5
	var lines []string
	for cause := NotFound; cause <= Stripped; cause++ {
		var names []string
		seen := map[string]bool{}
		for _, e := range errs {
			if e.Cause != cause || seen[e.Path] {
				continue
			}
			seen[e.Path] = true
			if e.Err != nil {
				names = append(names, fmt.Sprintf("%s (%v)", e.Path, e.Err))
			} else {
				names = append(names, e.Path)
			}
		}
		if len(names) == 0 {
			continue
		}
		list := strings.Join(names[:min(len(names), shown)], ", ")
		if len(names) > shown {
			list += fmt.Sprintf(" and %d more", len(names)-shown)
		}
		lack := "no symbols for"
		if cause == Stripped {
			lack = "functions without names in"
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s; %s", lack, list, causes[cause].cause, causes[cause].cure))
	}
	return lines
}
