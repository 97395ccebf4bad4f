package cli

import "os"

// sayFileNotes prints what is wrong with a file that was read to its end.
func sayFileNotes(r *recording) {
	for _, note := range r.FileNotes() {
		say(os.Stderr, note)
	}
}

// sayHeaderNotes prints what is wrong with a file, as far as its header shows.
func sayHeaderNotes(r *recording) {
	if reason := r.Reader().Incomplete(); reason != "" {
		say(os.Stderr, "the recording is incomplete: "+reason)
	}
	for _, warning := range r.Reader().Warnings() {
		say(os.Stderr, warning)
	}
}
