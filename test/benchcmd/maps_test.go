package benchcmd

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

// hash is that of maps.bpf.c.
func hash(value []byte) string {
	var sum uint32
	for _, b := range value {
		sum = sum*31 + uint32(b)
	}
	return strconv.Itoa(int(sum & 0xffffff))
}

// route returns a struct route with a value in every field.
func route() []byte {
	r := make([]byte, 80)
	put := binary.LittleEndian.PutUint32
	r[0] = 200
	put(r[4:], 0xfffffffd)  // weight
	put(r[8:], 0xfffffff9)  // MODE_SAFE
	put(r[12:], 5|300<<3)   // low and high
	r[14] = 1               // up
	copy(r[15:], `e"th\0`)  // name
	r[23] = '"'             // letter
	put(r[24:], 0x0100000a) // v4
	put(r[36:], 0xdeadbeef) // the end of v6
	put(r[40:], 443)        // port
	put(r[52:], 0xffff8880) // the upper half of pointer
	put(r[64:], 1)          // wide
	put(r[76:], 0x80000000)
	return r
}

func TestMapsAreReplayedFromEachFormOfBpftoolsDump(t *testing.T) {
	testenv.NeedBPF(t)
	bpftool := testenv.Bpftool(t)
	object := programs.Compile(t, "maps")
	spec, err := ebpf.LoadCollectionSpec(object)
	must(t, err)
	spec.Maps["routes"].Pinning = ebpf.PinNone
	spec.Programs = nil
	must(t, errors.Join(spec.Variables["limit"].Set(int32(-3)), spec.Variables["seed"].Set(uint32(4))))
	live, err := ebpf.NewCollection(spec)
	must(t, err)
	defer live.Close()
	cpus := ebpf.MustPossibleCPU()
	untyped := []byte("twenty bytes in all\xfe")
	m := live.Maps
	must(t, errors.Join(
		m["routes"].Put(uint32(7), route()),
		m["routes"].Put(uint32(8), make([]byte, 80)),
		m["per_cpu"].Put(uint32(1), slices.Repeat([]uint32{12}, cpus)),
		m["untyped_per_cpu"].Put(uint32(1), slices.Repeat([]uint32{345}, cpus)),
		m["prefixes"].Put([]byte{8, 0, 0, 0, 10, 0, 0, 0}, uint32(808)),
		m["untyped"].Put(uint32(7), untyped),
		m["spare"].Put(uint32(3), uint32(333)),
		m["outer"].Put(uint32(2), m["spare"]),
	))
	for _, form := range [][]string{nil, {"-j"}, {"-p"}} {
		box := testenv.New(t)
		args := []string{object}
		for _, name := range []string{"routes", "per_cpu", "untyped_per_cpu", "prefixes", "untyped", "spare", "outer", ".rodata", ".data"} {
			info, err := m[name].Info()
			must(t, err)
			id, _ := info.ID()
			dump := box.Write(name+".dump", []byte(box.Output(bpftool, append(form, "map", "dump", "id", fmt.Sprint(id))...)))
			if name == "spare" {
				name = fmt.Sprint(id)
			}
			args = append(args, "--map", name+"="+dump)
		}
		bench(t, box, args...).wantReturns(t, map[string]string{
			"route": hash(route()), "read_per_cpu": "12345", "read_prefix": "808", "read_untyped": hash(untyped),
			"read_inner": "333", "read_variables": "-2999996",
		})
	}
	if _, err := os.Stat("/sys/fs/bpf/routes"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a map was pinned: %v", err)
	}
}

func TestMapsAndVariablesAsPeopleWriteThem(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	object := programs.Compile(t, "maps")
	file := func(name, text string) string { return name + "=" + box.Write(name, []byte(text)) }
	onlyHop := make([]byte, 80)
	onlyHop[0] = 1
	bench(t, box, object,
		"--map", file("routes", "\ufeff"+`[{"key": 7, "value": {"hop": 1}}]`+"\r\n"),
		"--map", file("per_cpu", `[{"key": 1, "value": 6}]`),
		"--map", file("untyped_per_cpu", `[{"key": 1, "values": [{"cpu": 0, "value": 7}]}]`),
		"--map", file("prefixes", `[{"key": {"length": 24, "address": "10.0.0.0"}, "value": 24}]`),
		"--map", file("outer", `[{"key": 2, "value": [{"key": 3, "value": 77}]}]`),
		"--map", file("jumps", `[{"key": 1, "value": "read_inner"}]`),
		"--set", "limit = 0x10", "--set", "@"+box.Write("settings", []byte("config.ports[2]=53\r\nconfig.mode=MODE_FAST\n\nconfig.flag=1\n")),
	).wantReturns(t, map[string]string{
		"route": hash(onlyHop), "read_per_cpu": "6007", "read_prefix": "24", "read_inner": "77", "jump": "77", "read_variables": "16053119",
		"emit": "TC_ACT_OK",
	})
	bench(t, box, object, "--prog", "read_inner",
		"--map", file("outer", `[{"key": 2, "value": "spare"}]`), "--map", file("spare", "key: 03 00 00 00  value: 58 00 00 00"),
	).wantReturns(t, map[string]string{"read_inner": "88"})
}

func TestARingBufferNeverFills(t *testing.T) {
	testenv.NeedBPF(t)
	r := bench(t, testenv.New(t), programs.Compile(t, "maps"), "--prog", "emit", "--duration", "0.5")
	r.wantReturns(t, map[string]string{"emit": "TC_ACT_OK"})
}

func TestAWrongMapOrVariableIsNamedBeforeAnythingRuns(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	object := programs.Compile(t, "maps")
	for _, c := range []struct{ name, text, want string }{
		{"route", `[]`, `no map "route"`},
		{"routes", `[{"key": 7, "value": {"hops": 1}}]`, `line 1: value has no field "hops"; its fields are hop, weight`},
		{"routes", "[\n\n" + `{"key": 7, "value": {"hop": 256}}]`, "line 3: value.hop has 8 bits"},
		{"routes", `[{"key": 7, "value": {"mode": "FAST"}}]`, "MODE_OFF, MODE_FAST, MODE_SAFE"},
		{"routes", "key: 07 00  value: 01", "key has 2 bytes, but must have 4"},
		{"routes", `[{"key": 7, "value": {"hop": 1}}`, "the text ends"},
		{"spare", `[{"key":1,"value":1},{"key":2,"value":1},{"key":3,"value":1},{"key":4,"value":1},{"key":5,"value":1}]`, "more entries than the map's 4"},
		{"per_cpu", `[{"key": 4, "value": 1}]`, "key 4 is past the end"},
		{"jumps", `[{"key": 1, "value": "nowhere"}]`, `no program "nowhere"`},
		{"jumps", "key: 01 00 00 00  value: 2a 00 00 00", "42 is the id of a program"},
		{"events", `[{"key": 1, "value": 1}]`, "cannot be filled"},
		{"17", `[]`, "inner map with this id"},
	} {
		run := box.TryBpfprof("bench", object, "--map", c.name+"="+box.Write("entries", []byte(c.text)))
		if run.Status != 2 || run.Stdout != "" {
			t.Errorf("%s: got %+v", c.text, run)
		}
		wantAll(t, run.Stderr, c.name, c.want)
	}
	for assignment, want := range map[string]string{
		"limits=1": "config, limit, seed", "limit": "NAME=VALUE", "limit=many": "whole number", "seed=-1": "cannot hold -1",
		"config.port=1": `no field "port"`, "config.ports[3]=1": "no element 3",
	} {
		run := box.TryBpfprof("bench", object, "--set", assignment)
		if run.Status != 2 {
			t.Errorf("%s: got %+v", assignment, run)
		}
		wantAll(t, run.Stderr, want)
	}
}
