package bundle

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

const kernelObject = "[kernel.kallsyms]"

// checkVmlinux refuses a file that the bundle's readers would refuse.
func checkVmlinux(path string, objects []*resolve.Object) error {
	image, err := elfobj.Open(path)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if o.Name == kernelObject && o.BuildID.Known() && !o.BuildID.Matches(image.BuildID()) {
			return fmt.Errorf("cannot use --vmlinux: the build id of %s is %q, and the recorded kernel's is %v", path, image.BuildID(), o.BuildID)
		}
	}
	return nil
}

// kallsymsOf returns the symbols of a kernel build: the running kernel's, or a copy in a cache. It may return "".
func kallsymsOf(id elfobj.BuildID, caches []string) string {
	if !id.Known() {
		return ""
	}
	var paths []string
	if id.Matches(kernelsym.LiveBuildID("")) {
		paths = append(paths, kernelsym.LiveKallsyms)
	}
	for _, cache := range caches {
		paths = append(paths, filepath.Join(buildcache.Dir(cache).Link(id), buildcache.KallsymsName))
	}
	for _, path := range paths {
		text, _ := readAll(path) // what is missing does not parse
		if _, err := kernelsym.ParseKallsyms(strings.NewReader(text)); err != nil {
			continue
		}
		// BPF programs come and go; those of the recording are in its records.
		isBPF := func(line string) bool { return strings.HasSuffix(line, "[bpf]\n") }
		return strings.Join(slices.DeleteFunc(strings.SplitAfter(text, "\n"), isBPF), "")
	}
	return ""
}

// readAll is for kallsyms, which in /proc does not tell its size.
func readAll(path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	return string(text), err
}
