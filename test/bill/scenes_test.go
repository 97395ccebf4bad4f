package bill

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

var update = flag.Bool("update", false, "keep what TestGuests records in testdata")

// scenes has the files that testdata/scenes.sh left in one guest, by name.
type scenes map[string][]byte

// guests has one guest for each kernel version and architecture.
var guests = slices.Concat([]testenv.Guest{testenv.OldestGuest}, testenv.Guests, []testenv.Guest{testenv.NewestGuest})

func archiveOf(guest testenv.Guest) string {
	return filepath.Join("testdata", guest.String()+".tar.zst")
}

// TestRecordings judges the scenes as each guest once recorded them.
func TestRecordings(t *testing.T) {
	for _, guest := range guests {
		t.Run(guest.String(), func(t *testing.T) {
			archive, err := os.ReadFile(archiveOf(guest))
			if errors.Is(err, os.ErrNotExist) {
				t.Skip("TestGuests makes this guest's recordings, and keeps them with -update")
			}
			if err != nil {
				t.Fatal(err)
			}
			judge(t, guest, unpack(t, archive))
		})
	}
}

// TestGuests records the scenes anew.
func TestGuests(t *testing.T) {
	testenv.NeedAllGuests(t)
	for _, guest := range guests {
		t.Run(guest.String(), func(t *testing.T) {
			guest.CPUs = 1
			guest.CountInstructions = true
			guest.Files = []string{testenv.Root(t, "test", "bill", "testdata", "scenes.sh")}
			offset := probedOffset(t, testenv.Build(t, "test/workload", guest.Arch))
			archive := pack(t, guest.Run(t, fmt.Sprintf("sh scenes.sh %#x", offset)).Out)
			if *update {
				if err := os.WriteFile(archiveOf(guest), archive, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			judge(t, guest, unpack(t, archive))
		})
	}
}

// probedOffset returns where the workload's binary has the function for uprobes.
func probedOffset(t *testing.T, workload string) uint64 {
	file, err := elf.Open(workload)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "main.probed" })
	if i < 0 {
		t.Fatalf("%s lacks main.probed: %v", workload, err)
	}
	text := file.Section(".text")
	return symbols[i].Value - text.Addr + text.Offset
}

func pack(t *testing.T, dir string) []byte {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		t.Fatal(err)
	}
	archive := tar.NewWriter(compressor)
	if err := errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func unpack(t *testing.T, packed []byte) scenes {
	decompressor, err := zstd.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	defer decompressor.Close()
	files := scenes{}
	for archive := tar.NewReader(decompressor); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err == nil {
			files[filepath.Base(header.Name)], err = io.ReadAll(archive)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
