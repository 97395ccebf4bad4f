// Command manuals writes what is derived from the command tree, so that the binary need
// not carry the generators. Run it on Linux, which has every command.
//
//	manuals -reference FILE    the command reference, in Markdown
//	manuals -dir DIR           DIR/man/*.1.gz and DIR/completions/*
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli"
)

//go:generate go run . -reference ../../docs/commands.md

func main() {
	log.SetFlags(0)
	reference := flag.String("reference", "", "write the command reference to this `file`")
	dir := flag.String("dir", "", "write man pages and shell completions under this `directory`")
	flag.Parse()
	var err error
	switch {
	case *reference != "":
		err = os.WriteFile(*reference, markdown(commandTree()), 0o644)
	case *dir != "":
		err = writePackaged(commandTree(), *dir)
	default:
		flag.Usage()
		os.Exit(2)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func commandTree() *cobra.Command {
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	return root
}

// documented returns cmd and the commands beneath it, in the order of the help.
func documented(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, documented(sub)...)
		}
	}
	return all
}

func writePackaged(root *cobra.Command, dir string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	err := errors.Join(os.RemoveAll(man), os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "bpfprof.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_bpfprof")),
		root.GenFishCompletionFile(filepath.Join(completions, "bpfprof.fish"), true))
	for _, cmd := range documented(root) {
		var page bytes.Buffer
		z := gzip.NewWriter(&page)
		_, writeErr := z.Write(manPage(cmd))
		err = errors.Join(err, writeErr, z.Close(), os.WriteFile(filepath.Join(man, pageName(cmd)+".1.gz"), page.Bytes(), 0o644))
	}
	return err
}

func pageName(cmd *cobra.Command) string {
	return strings.ReplaceAll(cmd.CommandPath(), " ", "-")
}

// option is a flag as the manuals show it.
type option struct{ syntax, meaning string }

func options(cmd *cobra.Command) []option {
	var all []option
	add := func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" {
			return
		}
		value, meaning := pflag.UnquoteUsage(f)
		syntax := "--" + f.Name
		if f.Shorthand != "" {
			syntax = "-" + f.Shorthand + ", " + syntax
		}
		switch {
		case value == "" || f.Value.Type() == "count":
		case f.NoOptDefVal != "":
			syntax += "[=" + strings.ToUpper(value) + "]"
		default:
			syntax += " " + strings.ToUpper(value)
		}
		switch f.DefValue {
		case "", "0", "0s", "false", "[]":
		default:
			meaning += " (default " + f.DefValue + ")"
		}
		all = append(all, option{syntax, meaning})
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return all
}

// paragraph is a run of help text. Indented text is laid out already.
type paragraph struct {
	text     string
	indented bool
}

func paragraphs(help string) []paragraph {
	var all []paragraph
	fresh := true
	for line := range strings.Lines(strings.TrimSpace(help) + "\n") {
		if strings.TrimSpace(line) == "" {
			fresh = true
			continue
		}
		indented := line[0] == ' ' || line[0] == '\t'
		if fresh || all[len(all)-1].indented != indented {
			all = append(all, paragraph{indented: indented})
		}
		all[len(all)-1].text += line
		fresh = false
	}
	return all
}
