package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Guest describes a throw-away virtual machine, for whatever would affect a whole system.
type Guest struct {
	Kernel string   // as scripts/guest-run takes it, such as "6.12" or "6.1.0-47"
	Arch   string   // "amd64" or "arm64"
	CPUs   int      // 2 if zero
	Files  []string // copied to the working directory, which is on PATH; host binaries bring their libraries
	Roots  []string // directories copied over the guest's /
	Disk   string   // a directory whose copy is mounted at /mnt, from a virtio disk
	// CountInstructions makes the guest's clock advance 1 ns an instruction, whatever the host does.
	CountInstructions bool
}

// guestHangLimit ends a guest that hangs. On a busy host one takes ten times its usual minute.
const guestHangLimit = 15 * time.Minute

// Guests are the combinations of kernel and architecture that every test run boots.
var Guests = []Guest{
	{Kernel: "6.1", Arch: "amd64"}, {Kernel: "6.12", Arch: "amd64"},
	{Kernel: "6.1", Arch: "arm64"}, {Kernel: "6.12", Arch: "arm64"},
}

// The guests beyond Guests. Most tests that boot them call NeedAllGuests.
var (
	// OldestGuest has the oldest kernel that bpfprof supports.
	OldestGuest = Guest{Kernel: "5.10", Arch: "amd64"}
	// LeakyGuest has a kernel in which the listeners of a side-band event share a record header.
	LeakyGuest = Guest{Kernel: "6.1.0-47", Arch: "amd64"}
	// NewestGuest has the newest kernel that is tested, which has sched_ext.
	NewestGuest = Guest{Kernel: "7.3", Arch: "amd64"}
)

// AllGuests has every kernel that is tested.
var AllGuests = slices.Concat([]Guest{OldestGuest, LeakyGuest}, Guests, []Guest{NewestGuest})

// NeedAllGuests skips a test that boots more guests than every run can afford.
func NeedAllGuests(t testing.TB) {
	t.Helper()
	if os.Getenv("BPFPROF_TEST_GUESTS") != "all" {
		t.Skip("runs only with BPFPROF_TEST_GUESTS=all, which scripts/test-guests sets")
	}
}

// String returns a name for a subtest, such as "6.12-amd64".
func (g Guest) String() string {
	return g.Kernel + "-" + g.Arch
}

// GuestResult is what a script left in a guest.
type GuestResult struct {
	Result
	Out string // a directory with what it wrote under /out
	t   testing.TB
}

// File returns a file that the script wrote under /out.
func (r GuestResult) File(name string) string {
	r.t.Helper()
	b, err := os.ReadFile(filepath.Join(r.Out, name))
	if err != nil {
		r.t.Fatalf("%v\n%s", err, r.Stderr)
	}
	return string(b)
}

// Need ends the test unless the guest can boot here.
func (g Guest) Need(t testing.TB) {
	t.Helper()
	NeedLinux(t)
	if testing.Short() {
		t.Skip("-short leaves out the guests")
	}
	Tool(t, map[string]string{"amd64": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}[g.Arch])
	Tool(t, "cpio")
	cached(t, filepath.Join("guest-run", g.Arch, g.Kernel, "tc"),
		fmt.Sprintf("scripts/guest-run --kernel %s --arch %s -- true", g.Kernel, g.Arch))
}

// Run boots the guest with bpfprof and workload on PATH, and runs a script in busybox's
// sh as root. The script must succeed.
func (g Guest) Run(t testing.TB, script string) GuestResult {
	t.Helper()
	g.Need(t)
	g.Files = append([]string{Build(t, "cmd/bpfprof", g.Arch), Build(t, "test/workload", g.Arch)}, g.Files...)
	return g.RunBare(t, script)
}

// RunBare is Run with nothing in the guest but busybox, g.Files and g.Roots.
func (g Guest) RunBare(t testing.TB, script string) GuestResult {
	t.Helper()
	g.Need(t)
	out := t.TempDir()
	args := []string{
		"--kernel", g.Kernel, "--arch", g.Arch, "--out", out,
		"--cpus", strconv.Itoa(cmp.Or(g.CPUs, 2)),
		"--timeout", strconv.Itoa(int(guestHangLimit.Seconds())),
	}
	for _, file := range g.Files {
		args = append(args, "--add", file)
	}
	for _, dir := range g.Roots {
		args = append(args, "--root", dir)
	}
	if g.CountInstructions {
		args = append(args, "--icount")
	}
	if g.Disk != "" {
		Tool(t, "mke2fs")
		args = append(args, "--disk", g.Disk)
	}
	cmd := exec.Command(Root(t, "scripts", "guest-run"), append(args, "--", "sh", "-c", script)...)
	cmd.Env = startEnv
	r := Run(t, cmd)
	if r.Status != 0 {
		t.Fatalf("guest %s: exit status %d\n%s%s", g, r.Status, r.Stdout, r.Stderr)
	}
	return GuestResult{Result: r, Out: out, t: t}
}
