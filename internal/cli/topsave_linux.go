package cli

import (
	"os"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
)

// historySaver saves top's recent past, one file at a time.
type historySaver struct {
	mu    sync.Mutex
	names []string
}

// save names its file as record --timestamp-filename does.
func (h *historySaver) save(rec *recorder.Recorder) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var name string
	for at := time.Now(); name == "" || fileExists(name); at = at.Add(10 * time.Millisecond) {
		name = defaultRecording + "." + strings.Replace(at.Format("20060102150405.00"), ".", "", 1)
	}
	if err := rec.SaveHistory(name); err != nil {
		return "", err
	}
	h.names = append(h.names, name)
	return name, nil
}

func fileExists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// finish waits for a save under way, and leaves the names on the restored screen.
func (h *historySaver) finish(std *streams) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range h.names {
		std.say("saved " + name + "; open it with 'bpfprof report -i " + name + "'")
	}
}
