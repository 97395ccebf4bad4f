package cli

// sayFileNotes prints what is wrong with a file that was read to its end.
func sayFileNotes(r *recording) {
	for _, note := range r.FileNotes() {
		r.std.say(note)
	}
}

// sayHeaderNotes prints what is wrong with a file, as far as its header shows.
func sayHeaderNotes(r *recording) {
	if reason := r.Reader().Incomplete(); reason != "" {
		r.std.say("the recording is incomplete: " + reason)
	}
	for _, warning := range r.Reader().Warnings() {
		r.std.say(warning)
	}
}
