//go:build linux

package recorder

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// A Control is the channel through which another program steers a recording, in perf's protocol.
type Control struct {
	commands *os.File
	acks     *os.File // may be nil
}

// ack ends in a zero byte as perf's does, since programs read exactly five bytes.
const ack = "ack\n\x00"

// OpenControl opens "fifo:CONTROL[,ACK]" or "fd:CONTROL[,ACK]".
func OpenControl(spec string) (*Control, error) {
	kind, ends, _ := strings.Cut(spec, ":")
	open := map[string]func(string) (*os.File, error){"fifo": openFIFO, "fd": openDescriptor}[kind]
	commands, acks, _ := strings.Cut(ends, ",")
	if open == nil || commands == "" {
		return nil, fmt.Errorf("use fifo:CONTROL[,ACK] or fd:CONTROL[,ACK], not %q", spec)
	}
	var c Control
	var err error
	if c.commands, err = open(commands); err != nil || acks == "" {
		return &c, err
	}
	if c.acks, err = open(acks); err != nil {
		c.commands.Close()
	}
	return &c, err
}

// openFIFO opens both ends, so that it does not wait for the other program, and outlasts each of its writers.
func openFIFO(path string) (*os.File, error) {
	target, err := files.Resolve(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(target); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, fmt.Errorf("%s is not a FIFO; make one with mkfifo", path)
	}
	return os.OpenFile(target, os.O_RDWR, 0)
}

// openDescriptor takes a copy, since the recorded command may use the original.
func openDescriptor(number string) (*os.File, error) {
	fd, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return nil, fmt.Errorf("%q is not the number of a descriptor", number)
	}
	// One that closes on exec was not passed to us, but is our own.
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
		return nil, fmt.Errorf("descriptor %d is not open", fd)
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(duplicate), "descriptor "+number), nil
}

// Serve obeys commands until the channel ends or one says stop. It passes what it has to say to tell.
func (c *Control) Serve(r *Recorder, tell func(string)) {
	lines := bufio.NewScanner(c.commands)
	lines.Split(scanCommands)
	for lines.Scan() {
		verb, argument, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if verb == "" {
			continue
		}
		reply, err := obey(r, verb, strings.TrimSpace(argument))
		if err != nil {
			reply = "control: " + err.Error()
		}
		if reply != "" {
			tell(reply)
		}
		if c.acks != nil {
			_, _ = c.acks.WriteString(ack) // the other program need not listen
		}
		if verb == "stop" {
			r.Stop() // only now, or the process might end before the ack
			return
		}
	}
	if err := lines.Err(); err != nil {
		tell("control: no more commands can be read: " + err.Error())
	}
}

// scanCommands ends a command at a newline or a zero byte.
func scanCommands(data []byte, atEOF bool) (advance int, command []byte, err error) {
	if i := bytes.IndexAny(data, "\n\x00"); i >= 0 {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func obey(r *Recorder, verb, argument string) (reply string, err error) {
	switch verb {
	case "enable", "disable":
		return cmp.Or(argument, "events") + " " + verb + "d", r.SetSampling(argument, verb == "enable")
	case "stop":
		return "", r.source.endSampling()
	case "evlist":
		return "recording " + strings.Join(r.EventNames(), ", "), nil
	case "ping":
		return "", nil
	case "snapshot":
		return "", errors.New("snapshot is for hardware traces, which bpfprof does not record; with --switch-output, SIGUSR2 starts a new file")
	}
	return "", fmt.Errorf("unknown command %q; use enable [EVENT], disable [EVENT], stop, evlist or ping", verb)
}
