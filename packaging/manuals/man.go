package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

var roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n.", "\n\\&.")

// roff escapes text, also against a leading dot, and ends it with a newline.
func roff(text string) string {
	return roffEscaper.Replace("\n" + strings.TrimRight(text, "\n") + "\n")[1:]
}

func manPage(cmd *cobra.Command) []byte {
	var b bytes.Buffer
	// The first line tells man that the page is UTF-8.
	fmt.Fprintf(&b, ".\\\" -*- coding: UTF-8 -*-\n.TH %s 1 \"\" bpfprof \"bpfprof manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)))
	fmt.Fprintf(&b, ".SH NAME\n%s.SH SYNOPSIS\n%s.SH DESCRIPTION\n", roff(pageName(cmd)+" - "+cmd.Short), roff(synopsis(cmd)))
	for _, p := range paragraphs(cmp.Or(cmd.Long, cmd.Short+".")) {
		if p.indented {
			fmt.Fprintf(&b, ".PP\n.nf\n%s.fi\n", roff(p.text))
		} else {
			b.WriteString(".PP\n" + roff(p.text))
		}
	}
	for i, sub := range documented(cmd)[1:] {
		if i == 0 {
			b.WriteString(".SH COMMANDS\n")
		}
		if sub.Parent() == cmd {
			fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s", roffEscaper.Replace(pageName(sub)), roff(sub.Short))
		}
	}
	for i, o := range options(cmd) {
		if i == 0 {
			b.WriteString(".SH OPTIONS\n")
		}
		fmt.Fprintf(&b, ".TP\n\\fB%s\\fR\n%s", roffEscaper.Replace(o.syntax), roff(o.meaning))
	}
	if cmd.HasExample() {
		fmt.Fprintf(&b, ".SH EXAMPLES\n.nf\n%s.fi\n", roff(cmd.Example))
	}
	if cmd.HasParent() {
		fmt.Fprintf(&b, ".SH SEE ALSO\n.BR %s (1)\n", roffEscaper.Replace(pageName(cmd.Parent())))
	} else {
		b.WriteString(".SH SEE ALSO\n.BR perf (1),\n.BR bpftool (8)\n")
	}
	return b.Bytes()
}
