package benchcmd

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

// enterQuietNetwork moves the test's thread, which ends with the test, into a
// network namespace whose loopback device is up and has no traffic.
func enterQuietNetwork(t *testing.T) {
	runtime.LockOSThread()
	must(t, unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func loopbackBytes(t *testing.T) string {
	devices, err := os.ReadFile("/proc/thread-self/net/dev")
	must(t, err)
	_, counters, _ := strings.Cut(string(devices), "lo:")
	return strings.Fields(counters)[0]
}

func TestAProgramThatSendsPacketsIsKeptOffTheNetwork(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	object := programs.Compile(t, "mirror")
	testenv.Bpfprof(t) // built while there is a network
	enterQuietNetwork(t)
	r := bench(t, box, object)
	r.wantReturns(t, map[string]string{"mirror": "TC_ACT_OK"})
	wantAll(t, strings.Join(r.Notes, "\n"), "bpf_clone_redirect", "network namespace")
	if sent := loopbackBytes(t); sent != "0" {
		t.Errorf("%s bytes were sent", sent)
	}

	collection, err := ebpf.LoadCollection(object)
	must(t, err)
	defer collection.Close()
	_, _, err = collection.Programs["mirror"].Test(packet(64, false))
	must(t, err)
	if loopbackBytes(t) == "0" {
		t.Error("a plain test run sends nothing either, so this test shows nothing")
	}
}
