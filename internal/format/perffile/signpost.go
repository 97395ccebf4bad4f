package perffile

// perf refuses a file with tracepoints unless the table of sections, which lies
// right after the data, leads to their formats. So that an unfinished file has
// such a table without anything ever being overwritten, each flush ends in a
// signpost: an empty ID_INDEX record, which the data's size leaves out until the
// next flush. Read as a table, its first half belongs to feature 0, which perf
// reserves and skips, and its second half to the formats.

// signpostFeatures are the feature bits of a file whose data ends at a signpost.
var signpostFeatures = [featureBits / 64]uint64{1<<0 | 1<<FeatureTracingData}

const signpostSize = 2 * sectionSize

func appendSignpost(b []byte, formats section) []byte {
	const entries = 0
	b, start := beginRecord(b, RecordIDIndex, 0)
	return endRecord(appendWords(b, entries, formats.offset, formats.size), start)
}

// unfinished reports whether the file lacks its closing sections.
func (fh *fileHeader) unfinished() bool {
	return fh.features == [len(fh.features)]uint64{} || fh.features == signpostFeatures
}
