package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
)

const bpfObjectFlagName = "bpf-object"

// bpfObjects is the value of --bpf-object, which may be repeated.
type bpfObjects []*bpfobj.Object

func (o *bpfObjects) add(flags *pflag.FlagSet) {
	flags.Var(o, bpfObjectFlagName, "name inlined BPF functions from `FILE`, the .o that a program was loaded from")
}

func (o *bpfObjects) Set(path string) error {
	object, err := bpfobj.Open(path)
	if err != nil {
		return err
	}
	*o = append(*o, object)
	return nil
}

func (o *bpfObjects) String() string {
	var paths []string
	for _, object := range *o {
		paths = append(paths, object.Path)
	}
	return strings.Join(paths, ",")
}

func (o *bpfObjects) Type() string { return "stringArray" }
