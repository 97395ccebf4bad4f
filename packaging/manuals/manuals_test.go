package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestReferenceIsCurrent(t *testing.T) {
	testenv.NeedLinux(t)
	committed, err := os.ReadFile(testenv.Root(t, "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(committed), string(markdown(commandTree()))); diff != "" {
		t.Errorf("docs/commands.md is stale: run go generate ./packaging/manuals\n%s", diff)
	}
}

func packaged(t *testing.T) *testenv.Sandbox {
	s := testenv.New(t)
	if err := writePackaged(commandTree(), s.Dir); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestManShowsEveryFlag(t *testing.T) {
	man, s := testenv.Tool(t, "man"), packaged(t)
	testenv.Tool(t, "groff")
	s.Env = append(s.Env, "MANWIDTH=200")
	for _, cmd := range documented(commandTree()) {
		r := s.Run(man, "--warnings", "-l", "man/"+pageName(cmd)+".1.gz")
		if r.Status != 0 || r.Stderr != "" || !strings.Contains(r.Stdout, cmd.Short) {
			t.Errorf("%s: %+v", pageName(cmd), r)
		}
		for _, o := range options(cmd) {
			if !strings.Contains(r.Stdout, o.syntax) {
				t.Errorf("%s lacks %s", pageName(cmd), o.syntax)
			}
		}
	}
}

func TestBashCompletes(t *testing.T) {
	const library = "/usr/share/bash-completion/bash_completion"
	if _, err := os.Stat(library); err != nil {
		testenv.Missing(t, "needs bash-completion: %v", err)
	}
	s := packaged(t)
	const script = `. "$1"; . completions/bpfprof.bash; shift
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${#COMP_LINE}
		__start_bpfprof; echo "${COMPREPLY[@]}"`
	for typed, want := range map[string]string{"vers": "version", "config --sys": "--system"} {
		args := append([]string{"-c", script, "bash", library, testenv.Bpfprof(t)}, strings.Fields(typed)...)
		if got := s.Output(testenv.Tool(t, "bash"), args...); !strings.HasPrefix(got, want) {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}
