package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

var markdownEscaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`)

func markdown(root *cobra.Command) []byte {
	var b bytes.Buffer
	b.WriteString(`# Commands

<!-- Generated from the command tree by "go generate ./packaging/manuals". Do not edit. -->

` + "`bpfprof COMMAND --help` and `man bpfprof-COMMAND` have the same text. As in perf, a long flag may be\n" +
		"abbreviated, and `--no-X` turns a switch off. [Configuration](config.md) can change some defaults.\n\n" +
		"| Command | Purpose |\n|---|---|\n")
	var commands []*cobra.Command
	for _, cmd := range documented(root)[1:] {
		if cmd.Parent().Name() != "completion" { // cobra's own, at length, for each shell
			commands = append(commands, cmd)
		}
	}
	for _, cmd := range commands {
		fmt.Fprintf(&b, "| [%s](#%s) | %s |\n", strings.TrimPrefix(cmd.CommandPath(), "bpfprof "), pageName(cmd), markdownEscaper.Replace(cmd.Short))
	}
	for _, cmd := range commands {
		fmt.Fprintf(&b, "\n## %s\n\n```\n%s\n```\n", cmd.CommandPath(), synopsis(cmd))
		for _, p := range paragraphs(cmp.Or(cmd.Long, cmd.Short+".")) {
			if p.indented {
				fmt.Fprintf(&b, "\n```\n%s```\n", p.text)
			} else {
				b.WriteString("\n" + markdownEscaper.Replace(p.text))
			}
		}
		for i, o := range options(cmd) {
			if i == 0 {
				b.WriteString("\n| Flag | Meaning |\n|---|---|\n")
			}
			meaning := strings.Join(strings.Fields(markdownEscaper.Replace(o.meaning)), " ")
			fmt.Fprintf(&b, "| `%s` | %s |\n", strings.ReplaceAll(o.syntax, "|", `\|`), meaning)
		}
		if cmd.HasExample() {
			fmt.Fprintf(&b, "\n```sh\n%s\n```\n", strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n")))
		}
	}
	return b.Bytes()
}

func synopsis(cmd *cobra.Command) string {
	if !cmd.HasAvailableSubCommands() {
		return cmd.UseLine()
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if !cmd.HasParent() {
		names = []string{"COMMAND"}
	}
	return cmd.CommandPath() + " " + strings.Join(names, "|") + " ..."
}
