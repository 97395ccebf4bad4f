package unwind

import "slices"

// chain is what the kernel found by following frame pointers at the time of a
// sample: the sampled address, then one return address for each frame record.
// Unlike the copy of the stack, it reaches any depth, and other stacks.
type chain []uint64

// beyondCopy returns the address of the first frame record that the copy of the
// stack lacks, and the return addresses from that record on. It returns none if
// the chain and the copy disagree before that.
func (c chain) beyondCopy(fp uint64, mem memory) (record uint64, callers []uint64) {
	for i := 1; i < len(c); i++ {
		outer, outerCopied := mem.read(fp)
		caller, callerCopied := mem.read(fp + 8)
		// Go on arm64 saves the frame pointer just below the stack pointer, and so below the copy.
		if !outerCopied && callerCopied && i+1 < len(c) {
			outer, outerCopied = mem.recordReturningTo(c[i+1])
		}
		if !outerCopied || !callerCopied {
			return fp, c[i:]
		}
		if !sameAddress(caller, c[i]) {
			break
		}
		fp = outer
	}
	return 0, nil
}

// sameAddress allows for the signatures that arm64's kernel strips from the chain.
func sameAddress(a, b uint64) bool {
	const unsignedBits = 1<<39 - 1
	return (a^b)&unsignedBits == 0
}

// recordReturningTo guesses at a frame record. The chain then disagrees with a wrong one.
func (m *memory) recordReturningTo(caller uint64) (uint64, bool) {
	for record := m.base; ; record += 8 {
		if word, copied := m.read(record + 8); !copied || sameAddress(word, caller) {
			return record, copied
		}
	}
}

// Gap stands among frames where callers may be missing.
const Gap = 0

// join appends the frames of callers, which are return addresses from the chain,
// up to a length. The chain skips the caller of a function that keeps no frame record.
func (u *Unwinder) join(frames []uint64, space Space, callers []uint64, length int) ([]uint64, End) {
	start := len(frames)
	end := Truncated // at the kernel's limit on frames, unless something ends it before
	for i, addr := range callers {
		here, mapped := u.locateCaller(space, addr)
		if !mapped {
			end = Lost
			break
		}
		r := u.ruleAt(here, true)
		if r.kind == signalled {
			frames = append(frames, here.pc)
		} else {
			frames = append(frames, here.pc-1)
		}
		if r.hasRecord() && (here.table != nil || !space.InPythonTrampoline(here.pc-1)) {
			continue
		}
		if r.kind == outermost || !u.isChain(space, callers[i+1:]) { // mostly in libc's code that calls main
			end = Complete
			break
		}
		frames = append(frames, Gap)
	}
	if len(frames) > length {
		return frames[:length], Complete
	}
	if slices.Contains(frames[start:], Gap) {
		end = Truncated
	}
	return frames, end
}

// isChain reports whether callers start as a true chain does. Code without frame
// pointers may leave anything in that register, which hardly leads to two return addresses.
func (u *Unwinder) isChain(space Space, callers []uint64) bool {
	if len(callers) < 2 {
		return false
	}
	first, firstMapped := u.locateCaller(space, callers[0])
	_, secondMapped := u.locateCaller(space, callers[1])
	if !firstMapped || !secondMapped {
		return false
	}
	r := u.ruleAt(first, true)
	return r.hasRecord()
}

// hasRecord reports whether the frame pointer leads from this frame to its caller's.
// Code that nothing describes is taken to keep one, as it is within the copy.
func (r *rule) hasRecord() bool { return r.kind == noRule || r.kind == called && r.linked }

// savesRecord reports whether r saves the caller's frame pointer just below the return address.
func (a *Arch) savesRecord(r *rule) bool {
	fp, fpSaved := r.saveOf(a.fp)
	link, linkSaved := r.saveOf(r.link)
	return fpSaved && linkSaved && fp.how == atOffset && link.how == atOffset && link.value == fp.value+8
}

// isAtRecord reports whether the current frame, whose rule is r, has its frame record at an address.
func (w *walk) isAtRecord(r *rule, record uint64) bool {
	fp, known := w.regs.get(uint64(w.arch.fp))
	if !known || fp != record || !r.hasRecord() {
		return false
	}
	if r.kind == noRule || w.looseSP {
		return true
	}
	// In a prologue the record is saved before the frame pointer moves to it.
	base, known := w.regs.get(r.cfa.reg)
	saved, _ := r.saveOf(w.arch.fp)
	return known && base+uint64(r.cfa.offset+saved.value) == fp
}
