package usym

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// debuginfodConfig is the environment of debuginfod-client-config(7).
type debuginfodConfig struct {
	servers []*debuginfodServer
	headers http.Header
	stall   time.Duration // 0 for no limit
	maxTime time.Duration // 0 for no limit
	maxSize int64
	retries int
}

type debuginfodServer struct {
	url *url.URL
	// signed says that elfutils takes only signed files from it. We check no signature.
	signed bool
}

// String leaves out a password.
func (s *debuginfodServer) String() string { return cmp.Or(s.url.Host, s.url.Path) }

func readDebuginfodConfig(warn func(string)) debuginfodConfig {
	c := debuginfodConfig{servers: debuginfodServers(warn)}
	if len(c.servers) == 0 {
		return c
	}
	number := func(variable string, unset int64) int64 {
		text := strings.TrimSpace(os.Getenv(variable))
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil && text != "" {
			warn(variable + " is not a whole number; it is ignored")
		}
		if err != nil {
			return unset
		}
		return max(n, 0)
	}
	const forever = 1 << 31 // seconds; more would overflow
	c.stall = time.Duration(min(number("DEBUGINFOD_TIMEOUT", 90), forever)) * time.Second
	c.maxTime = time.Duration(min(number("DEBUGINFOD_MAXTIME", 0), forever)) * time.Second
	c.retries = int(number("DEBUGINFOD_RETRY_LIMIT", 2))
	c.headers = debuginfodHeaders(warn)
	c.maxSize = number("DEBUGINFOD_MAXSIZE", 0)
	if c.maxSize > 0 {
		c.headers.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.maxSize, 10))
	} else {
		c.maxSize = 8 << 30 // a server must not fill the disk
	}
	return c
}

func debuginfodServers(warn func(string)) (servers []*debuginfodServer) {
	signed := false
	for field := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if policy, isTag := strings.CutPrefix(field, "ima:"); isTag { // for the servers that follow
			signed = policy != "ignore"
			continue
		}
		if !strings.Contains(field, "://") {
			field = "http://" + field
		}
		address, err := url.Parse(strings.TrimSuffix(field, "/"))
		if err != nil || !slices.Contains([]string{"http", "https", "file"}, address.Scheme) {
			warn("DEBUGINFOD_URLS has an entry that is not an http, https or file URL; it is ignored")
			continue
		}
		if !slices.ContainsFunc(servers, func(s *debuginfodServer) bool { return s.url.String() == address.String() }) {
			servers = append(servers, &debuginfodServer{address, signed})
		}
	}
	return servers
}

// debuginfodHeaders never quotes a line, which may hold a token.
func debuginfodHeaders(warn func(string)) http.Header {
	headers := http.Header{}
	path := os.Getenv("DEBUGINFOD_HEADERS_FILE")
	if path == "" {
		return headers
	}
	text, err := files.ReadText(path, 1<<20)
	if err != nil {
		warn(fmt.Sprintf("DEBUGINFOD_HEADERS_FILE is ignored: %v", err))
		return headers
	}
	var rejected []int
	for i, line := range files.Lines(text) {
		name, value, isHeader := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		switch {
		case isHeader && isHeaderName(name) && !strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			headers.Add(name, value)
		case strings.TrimSpace(line) != "":
			rejected = append(rejected, i+1)
		}
	}
	if len(rejected) > 0 {
		warn(fmt.Sprintf(`%s: ignored %d of its lines, first line %d; each must be "Name: value"`, path, len(rejected), rejected[0]))
	}
	return headers
}

// isHeaderName reports whether name is a token of RFC 9110.
func isHeaderName(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") == ""
}
