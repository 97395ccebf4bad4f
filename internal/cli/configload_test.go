package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/cli/config"
)

func hasFlag(cmd *cobra.Command, name string) bool {
	return cmd.Flag(name) != nil || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return hasFlag(sub, name) })
}

func TestEveryKeyHasItsFlagAndItsDocumentation(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range config.Keys() {
		for _, command := range key.Commands {
			// Not every system has every command.
			if cmd, _, err := Root().Find([]string{command}); err == nil && !hasFlag(cmd, key.Flag) {
				t.Errorf("%s: %s has no --%s", key.Name, cmd.CommandPath(), key.Flag)
			}
		}
		if !strings.Contains(string(page), "`"+key.Name+"`") {
			t.Errorf("docs/config.md lacks %s", key.Name)
		}
	}
}
