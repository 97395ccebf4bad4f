package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

func init() { register(newBuildIDCacheCommand) }

type buildIDCacheFlags struct {
	std                        *streams
	in                         inputFlags
	out                        outputFlags
	add, remove, purge, update []string
	purgeAll, list, verbose    bool
	targetPID                  uint32

	cache buildcache.Dir
	root  string // of the process of --target-ns
}

func newBuildIDCacheCommand(std *streams) *cobra.Command {
	f := buildIDCacheFlags{std: std, in: inputFlags{std: std}, out: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "buildid-cache",
		Short: "List, add or remove the binaries in the build-id cache",
		Long: `Manage the copies of binaries in ~/.debug, which name the samples of a recording
after the originals have changed. perf shares the cache. FILES is a list such as
a,b or file://PATH.`,
		Example: `  bpfprof buildid-cache --add ./server,./server.debug
  bpfprof buildid-cache --missing perf.data   # what it lacks for a recording
  bpfprof buildid-cache --purge ./server      # every build of that path`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if firstGiven(cmd.Flags(), "add", "remove", "purge", "purge-all", "update", "list", "missing") == "" {
				return errors.New("say what to do, with --add, --update, --remove, --purge, --purge-all, --list or --missing")
			}
			return f.run()
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.add, "add", "a", nil, "add these binaries or debug `FILES`")
	flags.StringArrayVarP(&f.update, "update", "u", nil, "add these `FILES` in place of any copy of their builds, such as a stripped one")
	flags.StringArrayVarP(&f.remove, "remove", "r", nil, "remove the builds that these `FILES` are now")
	flags.StringArrayVarP(&f.purge, "purge", "p", nil, "remove every build that these `FILES` have been")
	flags.BoolVarP(&f.purgeAll, "purge-all", "P", false, "remove everything")
	flags.BoolVarP(&f.list, "list", "l", false, "list the builds")
	flags.StringVarP(&f.in.path, "missing", "M", "", "list the builds of the recording `FILE` that the cache lacks")
	flags.Uint32Var(&f.targetPID, "target-ns", 0, "find FILES as the process `PID` does, in its container")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "say what is done to each build")
	f.in.addForce(flags)
	f.out.add(flags)
	excludes(cmd, "list", "add", "update", "remove", "purge", "purge-all", "missing", "target-ns")
	return cmd
}

func (f *buildIDCacheFlags) run() error {
	f.cache = f.std.config.Cache()
	if f.cache == "" {
		return errors.New("there is no build-id cache: set HOME, PERF_BUILDID_DIR or buildid.dir")
	}
	if f.targetPID != 0 {
		f.root = procfile.Root(int(f.targetPID))
		if _, err := os.Stat(f.root); err != nil {
			return fmt.Errorf("--target-ns: %w", err)
		}
	}
	if f.list {
		return f.listEntries()
	}
	// As in perf, one bad file does not stop the others.
	return errors.Join(
		forEachName(f.add, func(path string) error { return f.importFile(path, false) }),
		forEachName(f.remove, f.removeBuild),
		forEachName(f.purge, f.purgePath),
		f.purgeEverything(),
		f.listMissing(),
		forEachName(f.update, func(path string) error { return f.importFile(path, true) }),
	)
}

func forEachName(lists []string, do func(name string) error) error {
	names, err := expandNames(lists)
	for _, name := range names {
		err = errors.Join(err, do(name))
	}
	return err
}

func (f *buildIDCacheFlags) tell(done string, id elfobj.BuildID, path string) {
	if f.verbose {
		f.std.say(fmt.Sprintf("%s %s %s", done, id, path))
	}
}

func (f *buildIDCacheFlags) importFile(path string, replace bool) error {
	binary, err := buildcache.OpenBinary(f.root, path)
	if err != nil {
		return err
	}
	switch saved, err := f.cache.Import(binary, replace); {
	case err != nil:
		return fmt.Errorf("cannot add %s: %w", path, err)
	case saved:
		f.tell("added", binary.BuildID(), binary.Original)
	default:
		f.tell("kept the copy of", binary.BuildID(), binary.Original)
	}
	return nil
}

func (f *buildIDCacheFlags) removeBuild(path string) error {
	binary, err := buildcache.OpenBinary(f.root, path)
	if err != nil {
		return err
	}
	return f.removeEntries(func(e buildcache.Entry) bool { return e.ID.Matches(binary.BuildID()) })
}

func (f *buildIDCacheFlags) purgePath(path string) error {
	original := buildcache.OriginalPath(f.root, path)
	return f.removeEntries(func(e buildcache.Entry) bool { return e.Path == original })
}

func (f *buildIDCacheFlags) purgeEverything() error {
	if !f.purgeAll {
		return nil
	}
	return errors.Join(f.removeEntries(func(buildcache.Entry) bool { return true }), f.cache.RemoveKept())
}

func (f *buildIDCacheFlags) removeEntries(chosen func(buildcache.Entry) bool) error {
	entries, err := f.cache.Entries()
	if err != nil {
		return err
	}
	for _, e := range entries {
		if !chosen(e) {
			continue
		}
		if err := f.cache.Remove(e); err != nil {
			return err
		}
		f.tell("removed", e.ID, e.Path)
	}
	return nil
}

func (f *buildIDCacheFlags) listEntries() error {
	entries, err := f.cache.Entries()
	if err != nil {
		return err
	}
	var lines []string
	for _, e := range entries {
		if f.cache.Has(e.ID) {
			lines = append(lines, fmt.Sprintf("%s %s\n", e.ID, safetext.String(e.Path)))
		}
	}
	return f.out.writeLines(lines)
}

func (f *buildIDCacheFlags) listMissing() error {
	if f.in.path == "" {
		return nil
	}
	builds, err := recordedBuilds(&f.in, f.in.path, false)
	if err != nil {
		return err
	}
	cached := func(b perffile.BuildID) bool { return !elfobj.BuildID(b.ID).Known() || f.cache.Has(b.ID) }
	return f.out.writeLines(buildLines(slices.DeleteFunc(builds, cached)))
}
