package unwind

// walk is the state of one unwinding: the registers in the current frame.
type walk struct {
	arch *Arch
	regs Registers
	mem  memory
	// looseSP says that the stack pointer is only a lower bound. On arm64 a
	// frame pointer does not tell where its frame ends.
	looseSP bool
}

// canApply reports whether the CFA of r can be computed. Where the stack pointer
// is loose it rewrites r to use the frame pointer, which points at its own saved value.
func (w *walk) canApply(r *rule) bool {
	if !w.looseSP || r.cfa.expression == 0 && r.cfa.reg != uint64(w.arch.sp) {
		return true
	}
	saved, ok := r.saveOf(w.arch.fp)
	if !ok || saved.how != atOffset {
		return false
	}
	r.cfa = cfaRule{reg: uint64(w.arch.fp), offset: -saved.value}
	return true
}

// apply moves to the caller's frame by a rule, and returns the caller's address.
func (w *walk) apply(r *rule, table *Table, returned bool) (uint64, bool) {
	cfa, ok := w.regs.get(r.cfa.reg)
	cfa += uint64(r.cfa.offset)
	if r.cfa.expression != 0 {
		cfa, ok = evaluate(table.section(r.from).data, r.cfa.expression, &w.regs, &w.mem)
	}
	if !ok {
		return 0, false
	}
	callee := w.regs
	w.regs.set(w.arch.sp, cfa)
	if returned && r.link == w.arch.link || w.arch == amd64 {
		w.regs.forget(r.link) // the call that returns here overwrote it
	}
	for _, s := range r.saves {
		value, ok := cfa+uint64(s.value), true
		switch s.how {
		case undefined:
			ok = false
		case inRegister:
			value, ok = callee.get(uint64(s.value))
		case atResult, isResult:
			value, ok = evaluate(table.section(r.from).data, uint64(s.value), &callee, &w.mem, cfa)
		}
		if ok && (s.how == atOffset || s.how == atResult) {
			// Epilogues pop registers without saying so. Their slots then lie below the copy.
			const redZone = 128
			if w.mem.base-value-1 < redZone {
				continue
			}
			// After gcc has left a realigned frame, it still finds the frame pointer through itself.
			if s.how == atResult && s.reg == w.arch.fp && r.kind == called && value-w.mem.base >= cfa-w.mem.base {
				continue
			}
			value, ok = w.mem.read(value)
		}
		if ok {
			w.regs.set(s.reg, value)
		} else {
			w.regs.forget(s.reg)
		}
	}
	// A caller's frame lies above; only a signal handler may run on another stack.
	sp, before := w.regs.values[w.arch.sp], callee.values[w.arch.sp]
	if r.kind != signalled && (sp < before || sp == before && returned) {
		return 0, false
	}
	w.looseSP = false
	return w.regs.get(uint64(r.link))
}

// lacksFramePointer reports whether this is an x86-64 frame whose frame pointer is not at its top.
func (w *walk) lacksFramePointer() bool {
	fp, known := w.regs.get(uint64(w.arch.fp))
	return w.arch == amd64 && (!known || fp != w.regs.values[w.arch.sp])
}

// followFramePointer moves to the caller's frame through the saved frame pointer
// and return address. If useLink is set and the link register has not been saved
// there, the function has no frame and the register names the caller.
func (w *walk) followFramePointer(useLink bool) (uint64, bool) {
	a := w.arch
	fp, ok := w.regs.get(uint64(a.fp))
	if !ok {
		return 0, false
	}
	if fp == 0 && !useLink {
		return 0, true // the ABIs end the chain so
	}
	caller, ok := w.mem.read(fp + 8)
	w.looseSP = a == arm64
	if link := w.regs.values[a.link]; useLink && (!ok || caller != link) {
		return link, true
	}
	if fp%8 != 0 || fp < w.regs.values[a.sp] {
		w.mem.overrun = false
		return 0, false
	}
	outer, outerOK := w.mem.read(fp)
	w.regs = Registers{} // where the others were saved is unknown
	w.regs.set(a.fp, outer)
	w.regs.set(a.sp, fp+16)
	return caller, ok && outerOK
}
