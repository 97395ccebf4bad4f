package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// stackFlags shape the call stacks that a command sees.
type stackFlags struct {
	maxStack int
	inline   bool
	wall     bool
	flags    *pflag.FlagSet
}

func (f *stackFlags) add(flags *pflag.FlagSet) {
	f.flags = flags
	flags.IntVar(&f.maxStack, "max-stack", 0, "keep only the innermost `N` frames of each stack")
	flags.BoolVar(&f.inline, "inline", false, "give inlined functions frames in all stacks, not only in DWARF ones; --no-inline in none")
}

// addWall defines --wall.
func (f *stackFlags) addWall(flags *pflag.FlagSet) {
	flags.BoolVar(&f.wall, "wall", false, "join running and waiting into one wall-clock profile; needs 'record --off-cpu'")
}

func (f *stackFlags) apply(opts *resolve.Options) error {
	opts.Wall = f.wall
	opts.JoinCores = opts.JoinCores || f.wall
	if f.maxStack < 0 || f.maxStack == 0 && f.flags.Changed("max-stack") {
		return fmt.Errorf("--max-stack %d leaves no frame", f.maxStack)
	}
	if opts.MaxStack = f.maxStack; f.inline {
		opts.Inline = resolve.InlineAlways
	} else if f.flags.Changed("inline") {
		opts.Inline = resolve.InlineNever
	}
	return nil
}
