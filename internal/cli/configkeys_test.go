package cli

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func hasFlag(cmd *cobra.Command, name string) bool {
	return cmd.Flag(name) != nil || slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return hasFlag(sub, name) })
}

func TestEveryKeyHasItsFlagAndItsDocumentation(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range configKeys() {
		// Not every system has every command.
		if cmd, _, err := Root().Find(strings.Fields(key.command)); err == nil && key.flag != "" && !hasFlag(cmd, key.flag) {
			t.Errorf("%s: %s has no --%s", key.name, cmd.CommandPath(), key.flag)
		}
		if !strings.Contains(string(page), "`"+key.name+"`") {
			t.Errorf("docs/config.md lacks %s", key.name)
		}
	}
}
