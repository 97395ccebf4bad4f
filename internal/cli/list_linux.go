package cli

import (
	"bufio"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

func init() { register(newListCommand) }

var eventKinds = []struct {
	kind  perfevent.Kind
	words []string
}{
	{perfevent.KindHardware, []string{"hw", "hardware"}},
	{perfevent.KindSoftware, []string{"sw", "software"}},
	{perfevent.KindCache, []string{"cache", "hwcache"}},
	{perfevent.KindPMU, []string{"pmu"}},
	{perfevent.KindTracepoint, []string{"tracepoint"}},
}

func newListCommand(std *streams) *cobra.Command {
	var asJSON, details bool
	cmd := &cobra.Command{
		Use:   "list [hw|sw|cache|pmu|tracepoint|PATTERN]...",
		Short: "List the events that this machine has",
		Long: `List shows the events that record -e takes by name. An argument picks a kind, or
the events whose names contain it or match it as a pattern.`,
		Example: "  bpfprof list sw\n  bpfprof list 'sched:*'",
		RunE: func(cmd *cobra.Command, args []string) error {
			listings, unlisted := listEvents(args)
			switch {
			case len(listings) == 0 && unlisted != nil:
				return unlisted
			case len(listings) == 0 && len(args) > 0:
				say(cmd.ErrOrStderr(), "this machine has no event that matches "+strings.Join(args, " or "))
			case unlisted != nil:
				defer say(cmd.ErrOrStderr(), unlisted.Error())
			}
			if asJSON {
				return printEventsJSON(std, listings)
			}
			return printEvents(cmd.OutOrStdout(), listings, details)
		},
	}
	cmd.Flags().BoolVarP(&asJSON, "json", "j", false, "print the events as JSON")
	cmd.Flags().BoolVar(&details, "details", false, "show the terms behind PMU events")
	return cmd
}

// listEvents also returns why tracepoints are missing, if they were asked for.
func listEvents(wanted []string) (listings []perfevent.Listing, unlisted error) {
	patterns := slices.Clone(wanted)
	for _, k := range eventKinds {
		patterns = slices.DeleteFunc(patterns, func(word string) bool { return slices.Contains(k.words, word) })
	}
	machine := perfevent.ThisMachine()
	for _, k := range eventKinds {
		whole := len(wanted) == 0 || slices.ContainsFunc(wanted, func(word string) bool { return slices.Contains(k.words, word) })
		if !whole && len(patterns) == 0 {
			continue
		}
		all, err := machine.List(k.kind, perfevent.Works)
		if err != nil && (whole || strings.Contains(strings.Join(patterns, ""), ":")) {
			unlisted = err
		}
		for _, listing := range all {
			if whole || matchesAny(listing.Names, patterns) {
				listings = append(listings, listing)
			}
		}
	}
	return listings, unlisted
}

func matchesAny(names, patterns []string) bool {
	// A star also matches the slashes of a PMU's events.
	flatten := func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "/", " ")) }
	for _, name := range names {
		for _, pattern := range patterns {
			if matched, _ := path.Match(flatten(pattern), flatten(name)); matched || strings.Contains(flatten(name), flatten(pattern)) {
				return true
			}
		}
	}
	return false
}

func printEvents(w io.Writer, listings []perfevent.Listing, details bool) error {
	out := bufio.NewWriter(w)
	for _, listing := range listings {
		fmt.Fprintf(out, "  %-50s [%s]\n", strings.Join(listing.Names, " OR "), listing.Kind)
		if details && listing.Encoding != "" {
			fmt.Fprintf(out, "       %s\n", listing.Encoding)
		}
	}
	return out.Flush()
}

// printEventsJSON uses the field names of perf list --json.
func printEventsJSON(std *streams, listings []perfevent.Listing) error {
	type event struct {
		EventName  string
		EventAlias string `json:",omitempty"`
		EventType  perfevent.Kind
		Encoding   string `json:",omitempty"`
	}
	events := make([]event, len(listings))
	for i, listing := range listings {
		events[i] = event{listing.Names[0], strings.Join(listing.Names[1:], " "), listing.Kind, listing.Encoding}
	}
	return safetext.WriteJSON(std.out, events, std.indentJSON())
}
