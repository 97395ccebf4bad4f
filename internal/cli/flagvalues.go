package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli/config"
)

// percentValue is a flag from 0 to 100, with or without the sign.
type percentValue float64

func percentFlag(flags *pflag.FlagSet, p *float64, name, usage string) {
	flags.Var((*percentValue)(p), name, usage)
}

func (p *percentValue) Type() string   { return "percent" }
func (p *percentValue) String() string { return formatPercent(float64(*p)) }

func (p *percentValue) Set(text string) error {
	n, ok := config.ParsePercent(text)
	if !ok {
		return expected("a percentage from 0 to 100")
	}
	*p = percentValue(n)
	return nil
}

func formatPercent(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// choiceValue is a flag that is one of some words.
type choiceValue struct {
	chosen *string
	words  []string
}

// choiceFlag defines a flag whose default is the first of its words.
func choiceFlag(flags *pflag.FlagSet, p *string, name, usage string, words ...string) {
	*p = words[0]
	flags.Var(choiceValue{p, words}, name, usage)
}

func (c choiceValue) Type() string   { return "choice" }
func (c choiceValue) String() string { return *c.chosen }

func (c choiceValue) Set(word string) error {
	if last := len(c.words) - 1; !slices.Contains(c.words, word) {
		return expected(strings.Join(c.words[:last], ", ") + " or " + c.words[last])
	}
	*c.chosen = word
	return nil
}

// percentBase is the value of --percentage.
type percentBase string

func (b *percentBase) add(flags *pflag.FlagSet) {
	choiceFlag(flags, (*string)(b), "percentage", "`BASE` of percentages: absolute (all samples) or relative (those that pass the filters)", "absolute", "relative")
}

func (b percentBase) isRelative() bool { return b == "relative" }

// colorChoice is the value of --stdio-color.
type colorChoice string

func (c *colorChoice) add(flags *pflag.FlagSet) {
	choiceFlag(flags, (*string)(c), "stdio-color", "print text, and colour it `WHEN`: auto, always or never", "auto", "always", "never")
	takesNextWord(flags, "stdio-color", "always")
}

func (c colorChoice) isOn(std *streams) bool { return c == "always" || c == "auto" && std.useColor() }

// sourceDirs is the value of --source-dir.
type sourceDirs []string

func (d *sourceDirs) add(flags *pflag.FlagSet) {
	flags.Var(d, "source-dir", "look for source files under `DIR`")
}

func (d *sourceDirs) Type() string   { return "directories" }
func (d *sourceDirs) String() string { return strings.Join(*d, ",") }

func (d *sourceDirs) Set(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory", dir)
	}
	*d = append(*d, dir)
	return nil
}

// patternValue is a flag that is a regular expression.
type patternValue struct{ *regexp.Regexp }

func (p *patternValue) Type() string { return "regex" }

func (p *patternValue) String() string {
	if p.Regexp == nil {
		return ""
	}
	return p.Regexp.String()
}

func (p *patternValue) Set(text string) (err error) {
	p.Regexp, err = regexp.Compile(text)
	return err
}
