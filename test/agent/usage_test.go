package agent

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestMistakesAreExplained(t *testing.T) {
	testenv.NeedLinux(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	const url = "--otlp http://127.0.0.1:1 "
	for _, c := range []struct{ env, args, want string }{
		{"", "", "--otlp URL"},
		{"", "--label a=b", "--metrics ADDR"},
		{"", "http://me:hush@127.0.0.1:1", "takes only flags"},
		{"", "--otlp me:hush@127.0.0.1:1", "needs an http or https URL"},
		{"", "--otlp http://me:hush/hush@127.0.0.1:1", "needs an http or https URL"},
		{"", url + "--keep 1h", "need --dir"},
		{"", url + "--interval 10", "--interval needs a duration"},
		{"", url + "--interval 1ms", "at least 200ms"},
		{"", url + "--label cluster", "KEY=VALUE"},
		{"", url + "--bpf-stats", "is for --metrics and --dir"},
		{"", url + "-F 0", "-F needs"},
		{"", url + "-e no-such-event", "no-such-event"},
		{"", "--dir parts --keep 100", "a size (500M, 2G) or an age"},
		{"", "--dir parts --keep -1h", "a size (500M, 2G) or an age"},
		{"", "--dir parts --label a=b", "--label is for --otlp and --metrics"},
		{"", "--dir parts -z 30", "22"},
		{"", "--dir file/parts", "not a directory"},
		{"", "--metrics 9464", "HOST:PORT"},
		{"", "--metrics " + taken.Addr().String(), "address already in use"},
		{"OTEL_EXPORTER_OTLP_HEADERS=Bearer hush", url, "entry 1 is not KEY=VALUE"},
		{"OTEL_EXPORTER_OTLP_CERTIFICATE=file", url, "holds no PEM certificate"},
	} {
		s := testenv.New(t)
		s.Write("file", nil)
		if c.env != "" {
			s.Env = append(s.Env, c.env)
		}
		r := s.TryBpfprof(append([]string{"agent", "-p", strconv.Itoa(os.Getpid())}, strings.Fields(c.args)...)...)
		if r.Status != 1 || !strings.Contains(r.Stderr, c.want) || strings.Contains(r.Stderr, "hush") {
			t.Errorf("%s agent %s: want %q, got %+v", c.env, c.args, c.want, r)
		}
	}
}
