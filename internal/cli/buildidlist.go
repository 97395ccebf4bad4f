package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/usym"
	"github.com/bpfprof/bpfprof/internal/view/bundle"
)

func init() { register(newBuildIDListCommand) }

func newBuildIDListCommand(std *streams) *cobra.Command {
	in := inputFlags{std: std}
	out := outputFlags{std: std}
	var withHits, kernel, kernelMaps bool
	cmd := &cobra.Command{
		Use:   "buildid-list",
		Short: "List the build ids in a recording",
		Long: `List the build id and path of each binary in a recording, as perf does.
Given an ELF file with -i, print its build id.`,
		Args: noArguments,
		RunE: func(*cobra.Command, []string) error {
			list := func() ([]string, error) { return buildIDLines(&in, kernel, withHits) }
			if kernelMaps {
				list = kernelMapLines
			}
			lines, err := list()
			if err != nil {
				return err
			}
			return out.writeLines(lines)
		},
	}
	flags := cmd.Flags()
	in.addInput(flags)
	out.add(flags)
	flags.BoolVarP(&withHits, "with-hits", "H", false, "list only binaries that have samples, with a build id or without")
	flags.BoolVarP(&kernel, "kernel", "k", false, "print the build id of the running kernel")
	flags.BoolVarP(&kernelMaps, "kernel-maps", "m", false, "print the build id and address range of the running kernel and each module")
	atMostOneOf(cmd, "kernel", "kernel-maps", "with-hits")
	excludes(cmd, "input", "kernel", "kernel-maps")
	return cmd
}

func buildIDLines(in *inputFlags, kernel, withHits bool) ([]string, error) {
	if kernel {
		if id := elfobj.BuildID(kernelsym.LiveBuildID("")); id.Known() {
			return []string{id.String() + "\n"}, nil
		}
		return nil, errors.New("the running kernel's build id is not in /sys/kernel/notes")
	}
	path := in.resolvedPath()
	if file, err := elfobj.Open(path); err == nil {
		if !file.BuildID().Known() {
			return nil, fmt.Errorf("%s has no build id; link it with -Wl,--build-id", path)
		}
		return []string{file.BuildID().String() + "\n"}, nil
	}
	builds, err := recordedBuilds(in, path, withHits)
	return buildLines(builds), err
}

func recordedBuilds(in *inputFlags, path string, withHits bool) ([]perffile.BuildID, error) {
	r, err := in.openPath(path, resolve.Options{Inline: resolve.InlineNever, User: usym.Options{NoDebuginfod: true}})
	if err != nil {
		return nil, err
	}
	defer r.close()
	builds := r.Header().BuildIDs
	// Without the closing list, as in a pipe or a killed recording, only the mappings tell.
	if withHits || len(builds) == 0 || r.Header().Pipe || r.Header().Features[perffile.FeatureBuildID] == nil {
		if builds, err = sampledBuilds(r); err != nil {
			return nil, err
		}
		sayFileNotes(r)
	} else {
		sayHeaderNotes(r)
	}
	if len(builds) == 0 {
		r.std.say("no sample of " + r.name + " is in a known binary")
	}
	return builds, nil
}

func buildLines(builds []perffile.BuildID) []string {
	slices.SortFunc(builds, func(a, b perffile.BuildID) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), slices.Compare(a.ID, b.ID))
	})
	var lines []string
	for _, b := range builds {
		lines = append(lines, fmt.Sprintf("%-40s %s\n", elfobj.BuildID(b.ID), safetext.String(b.Path)))
	}
	return slices.Compact(lines)
}

func sampledBuilds(r *recording) (builds []perffile.BuildID, err error) {
	sampled, err := bundle.ReadSampled(r.run)
	for _, o := range sampled.Objects {
		if o.Kind == resolve.KindUser || o.Kind == resolve.KindKernel {
			builds = append(builds, perffile.BuildID{ID: o.BuildID, Path: o.Path})
		}
	}
	return builds, err
}
