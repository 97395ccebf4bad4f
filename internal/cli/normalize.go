package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// perf's option parser accepts more than pflag does: abbreviated long flags,
// --no-X for any switch, and optional values. normalize rewrites those forms.
//
// A flag with a NoOptDefVal takes its value when attached, as in -z3 and
// --compression-level=3. With takesNextWord it also takes "-g graph".

const takesNextWordKey = "takes-next-word"

// takesNextWord makes a flag's value optional: it is the next word unless that
// is a flag, and otherwise bare.
func takesNextWord(flags *pflag.FlagSet, name, bare string) {
	flag := flags.Lookup(name)
	flag.NoOptDefVal = bare
	flag.Annotations = map[string][]string{takesNextWordKey: nil}
}

const negatedValueKey = "negated-value"

// negatesTo makes --no-X stand for a value of a flag that is not a switch.
func negatesTo(flags *pflag.FlagSet, name, value string) {
	_ = flags.SetAnnotation(name, negatedValueKey, []string{value}) // fails only for a flag that does not exist
}

// negatedValue returns what --no-X sets a flag to, or "" if there is no such spelling.
func negatedValue(flag *pflag.Flag) string {
	if flag.Value.Type() == "bool" {
		return "false"
	}
	return strings.Join(flag.Annotations[negatedValueKey], "")
}

// runsWorkloadKey marks a command whose first argument starts another command
// line, which is passed on untouched.
const runsWorkloadKey = "runs-workload"

// runsWorkload makes cmd stop reading flags at its first argument.
func runsWorkload(cmd *cobra.Command) {
	cmd.Flags().SetInterspersed(false)
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[runsWorkloadKey] = ""
}

// normalize returns the command that args select, and args in pflag's syntax.
func normalize(root *cobra.Command, args []string) (*cobra.Command, []string, error) {
	if len(args) > 1 && args[0] == "--no-pager" { // perf takes it before the command
		if args = args[1:]; commandHasFlag(subcommand(root, args[0]), "no-pager") {
			args = slices.Insert(slices.Clone(args), 1, "--no-pager")
		}
	}
	n := normalizer{cmd: root, rest: args, out: []string{}}
	for len(n.rest) > 0 {
		arg := n.next()
		var err error
		switch {
		case arg == "--":
			return n.cmd, slices.Concat(n.out, []string{arg}, n.rest), nil
		case strings.HasPrefix(arg, "--"):
			err = n.longFlag(arg[2:])
		case isFlag(arg):
			err = n.shortFlags(arg[1:])
		default:
			n.out = append(n.out, arg)
			_, workload := n.cmd.Annotations[runsWorkloadKey]
			if sub := subcommand(n.cmd, arg); sub != nil {
				n.cmd = sub
			} else if n.cmd == root || workload { // cobra adds help and completion itself
				return n.cmd, append(n.out, n.rest...), lackedCommand(n.cmd, arg)
			}
		}
		if err != nil {
			return n.cmd, nil, err
		}
	}
	return n.cmd, n.out, nil
}

func commandHasFlag(cmd *cobra.Command, name string) bool {
	return cmd != nil && cmd.Flag(name) != nil
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func subcommand(cmd *cobra.Command, name string) *cobra.Command {
	for _, sub := range cmd.Commands() {
		if sub.Name() == name || sub.HasAlias(name) {
			return sub
		}
	}
	return nil
}

type normalizer struct {
	cmd       *cobra.Command
	rest, out []string
}

func (n *normalizer) next() string {
	arg := n.rest[0]
	n.rest = n.rest[1:]
	return arg
}

func (n *normalizer) flags() *pflag.FlagSet {
	n.cmd.InitDefaultHelpFlag() // this also merges in the parents' flags
	n.cmd.InitDefaultVersionFlag()
	return n.cmd.Flags()
}

// spelling is one way to write a flag.
type spelling struct {
	flag    *pflag.Flag
	negated bool
}

func (n *normalizer) longFlag(arg string) error {
	name, value, hasValue := strings.Cut(arg, "=")
	spellings := map[string]spelling{}
	n.flags().VisitAll(func(flag *pflag.Flag) {
		spellings[flag.Name] = spelling{flag: flag}
		opposite, negative := strings.CutPrefix(flag.Name, "no-")
		if !negative {
			opposite = "no-" + flag.Name
		}
		if _, taken := spellings[opposite]; !taken && negatedValue(flag) != "" {
			spellings[opposite] = spelling{flag, true}
		}
	})
	found, exact := spellings[name]
	if flag := n.flags().Lookup(name); flag != nil { // also finds aliases
		found, exact = spelling{flag: flag}, true
	}
	if !exact {
		var matches []string
		for full := range spellings {
			if strings.HasPrefix(full, name) {
				matches = append(matches, full)
			}
		}
		switch slices.Sort(matches); {
		case len(matches) == 0 || perfHasFlag(n.cmd, "--"+name):
			return unknownFlag(n.cmd, "--"+name)
		case len(matches) > 1:
			return fmt.Errorf("--%s is ambiguous: it could be --%s", name, strings.Join(matches, ", --"))
		}
		found = spellings[matches[0]]
	}
	if found.negated {
		if hasValue {
			return fmt.Errorf("--%s takes no value", name)
		}
		value, hasValue = negatedValue(found.flag), true
	}
	return n.emit(found.flag, value, hasValue)
}

func (n *normalizer) shortFlags(letters string) error {
	for letters != "" {
		flag := n.flags().ShorthandLookup(letters[:1])
		if flag == nil {
			return unknownFlag(n.cmd, "-"+string([]rune(letters)[:1]))
		}
		letters = letters[1:]
		if kind := flag.Value.Type(); kind != "bool" && kind != "count" {
			return n.emit(flag, strings.TrimPrefix(letters, "="), letters != "")
		}
		n.out = append(n.out, "--"+flag.Name)
	}
	return nil
}

func (n *normalizer) emit(flag *pflag.Flag, value string, hasValue bool) error {
	_, optional := flag.Annotations[takesNextWordKey]
	switch {
	case hasValue:
	case len(n.rest) > 0 && (flag.NoOptDefVal == "" || optional && !isFlag(n.rest[0])):
		value = n.next()
	case flag.NoOptDefVal == "":
		return fmt.Errorf("--%s needs a value", flag.Name)
	default:
		n.out = append(n.out, "--"+flag.Name)
		return nil
	}
	n.out = append(n.out, "--"+flag.Name+"="+value)
	return nil
}
