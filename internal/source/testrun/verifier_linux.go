package testrun

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// ErrNoPrivilege reports that this user may not load BPF programs.
var ErrNoPrivilege = errors.New("loading BPF programs needs root, or CAP_BPF, CAP_NET_ADMIN and CAP_PERFMON; before Linux 5.11, also a higher 'ulimit -l'")

// Verifier is what the kernel's verifier says of a program that it accepts.
type Verifier struct {
	Instructions int // that it went through, on all paths
	Time         time.Duration
	// Stack is in bytes: of the deepest chain of calls or, where the kernel does not say that, of all functions.
	Stack int
}

var (
	processedLine = regexp.MustCompile(`(?m)^processed (\d+) insns`)
	timeLine      = regexp.MustCompile(`(?m)^verification time (\d+) usec`)
	stackLine     = regexp.MustCompile(`(?m)^stack depth (?:max )?([\d+]+)`)
)

func parseVerifier(log string) Verifier {
	find := func(pattern *regexp.Regexp) string {
		if match := pattern.FindStringSubmatch(log); match != nil {
			return match[1]
		}
		return ""
	}
	var v Verifier
	v.Instructions, _ = strconv.Atoi(find(processedLine))
	microseconds, _ := strconv.Atoi(find(timeLine))
	v.Time = time.Duration(microseconds) * time.Microsecond
	for text := range strings.SplitSeq(find(stackLine), "+") {
		depth, _ := strconv.Atoi(text)
		v.Stack += depth
	}
	return v
}

// Rejection is the verifier's refusal of a program.
type Rejection struct {
	Program string
	// Log is the end of the verifier's log, from the last few lines of source.
	Log []string
}

func (r *Rejection) Error() string {
	return fmt.Sprintf("the verifier rejects %s:\n  %s", r.Program, strings.Join(r.Log, "\n  "))
}

// explainRefusal loads a program again, for the log that was too slow to ask for at first.
func explainRefusal(name string, err error, spec *ebpf.CollectionSpec, options ebpf.CollectionOptions) error {
	var refusal *ebpf.VerifierError
	if !errors.As(err, &refusal) || len(refusal.Log) == 0 {
		return explainPrivilege(err)
	}
	if parseVerifier(strings.Join(refusal.Log, "\n")).Instructions == 0 && spec.Programs[name].AttachTo != "" {
		return err // about where it would attach, not about its code
	}
	options.Programs.LogLevel = ebpf.LogLevelBranch
	collection, again := ebpf.NewCollectionWithOptions(spec, options)
	if again == nil {
		collection.Close()
	}
	errors.As(again, &refusal)
	return &Rejection{Program: name, Log: endOfLog(refusal.Log)}
}

func explainPrivilege(err error) error {
	if errors.Is(err, unix.EPERM) && unix.Geteuid() != 0 {
		return ErrNoPrivilege
	}
	return err
}

// endOfLog keeps the last lines, and the line of source that the first of them belongs to.
func endOfLog(log []string) []string {
	const kept = 16
	if len(log) <= kept {
		return log
	}
	end := log[len(log)-kept:]
	isSource := func(line string) bool { return strings.HasPrefix(line, "; ") }
	if isSource(end[0]) {
		return end
	}
	for _, line := range slices.Backward(log[:len(log)-kept]) {
		if isSource(line) {
			return append([]string{line, "..."}, end...)
		}
	}
	return end
}
