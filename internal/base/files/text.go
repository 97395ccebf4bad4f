package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text decodes what a byte order mark announces to UTF-8, and passes other bytes on as they are.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText reads a text file or a pipe that the user names, of at most limit bytes.
func ReadText(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(Text(f), limit+1))
	if int64(len(text)) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %d bytes", path, limit)
	}
	return string(text), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines splits text at the line ends of any system. After a last line end comes an empty line.
func Lines(text string) []string {
	return strings.Split(lineEnds.Replace(text), "\n")
}

// ScanLines is Lines for a bufio.Scanner.
func ScanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	if i := bytes.IndexByte(line, '\r'); i >= 0 && i < len(line)-1 {
		return i + 1, line[:i], nil
	}
	if len(data) == 0 || !ended && !atEOF {
		return 0, nil, nil
	}
	return min(len(line)+1, len(data)), bytes.TrimSuffix(line, []byte("\r")), nil
}
