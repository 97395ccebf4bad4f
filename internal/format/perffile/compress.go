package perffile

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// compressor packs records into RecordCompressed, as one zstd frame that never ends.
type compressor struct {
	level     int
	encoder   *zstd.Encoder
	output    bytes.Buffer
	raw, made int
}

const (
	maxCompressionLevel = 22
	// pieceSize leaves room in a record for data that does not shrink.
	pieceSize = 60 << 10
	// perfInflateBuffer tells perf how much one record may expand to.
	perfInflateBuffer = 516 << 10
)

func newCompressor(level int) (*compressor, error) {
	if level < 1 || level > maxCompressionLevel {
		return nil, fmt.Errorf("compression level %d is not between 1 and %d", level, maxCompressionLevel)
	}
	c := &compressor{level: level}
	var err error
	c.encoder, err = zstd.NewWriter(&c.output, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false))
	return c, err
}

// append appends records in compressed form. Every piece is flushed, so a torn
// file loses only its last one.
func (c *compressor) append(b, records []byte) ([]byte, error) {
	for len(records) > 0 {
		batch := records[:wholeRecordsWithin(records, pieceSize)]
		records = records[len(batch):]
		for len(batch) > 0 { // more than once only for a record larger than a piece
			piece := batch[:min(len(batch), pieceSize)]
			batch = batch[len(piece):]
			c.output.Reset()
			if _, err := c.encoder.Write(piece); err != nil {
				return b, err
			}
			if err := c.encoder.Flush(); err != nil {
				return b, err
			}
			head, start := beginRecord(b, RecordCompressed, 0)
			b = endRecord(append(head, c.output.Bytes()...), start)
			c.raw, c.made = c.raw+len(piece), c.made+c.output.Len()
		}
	}
	return b, nil
}

// wholeRecordsWithin returns the size of the records that fit into limit bytes,
// and at least of the first.
func wholeRecordsWithin(records []byte, limit int) int {
	for rest := records; ; {
		done := len(records) - len(rest)
		_, next, ok := SplitRecord(rest)
		if !ok {
			return len(records)
		}
		if done > 0 && len(records)-len(next) > limit {
			return done
		}
		rest = next
	}
}

// feature returns the content of FeatureCompressed.
func (c *compressor) feature() []byte {
	const version, zstdType = 0, 1
	ratio := (c.raw + c.made/2) / max(c.made, 1)
	b := appendPair(appendPair(nil, version, zstdType), int32(c.level), int32(ratio))
	return le.AppendUint32(b, perfInflateBuffer)
}
