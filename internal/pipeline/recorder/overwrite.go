//go:build linux

package recorder

// dump is writeFile for Options.Overwrite: it writes the history as the next part,
// when one is asked for and at the end, and starts the history afresh.
func (r *Recorder) dump(last bool) error {
	if !r.rotating.Swap(false) && !last {
		return nil
	}
	saved, err := r.history.write(&r.format, r.options.File)
	if err != nil {
		return err
	}
	r.files.current = saved
	r.dumped.add(saved.stats)
	r.history.clear()
	r.restateSleepers()
	return r.files.finish()
}
