package resolve

// Part says what a sample is to the bill of the program that pays for it.
type Part uint8

// The parts of a program's cost.
const (
	PartNone    Part = iota // the sample is not BPF's
	PartSelf                // in the program's own code
	PartHelpers             // in helpers and other kernel code that it called
	PartHook                // on the kernel's way to the program and back
	PartLoad                // in the verifier or the JIT compiler, for its load
	NumParts
)

// charge marks a sample as a part of the cost of a load.
func (s *Sample) charge(part Part, payer *Load) {
	s.Part = part
	s.Payer = payer
}

// clearMarks makes the sample nobody's.
func (s *Sample) clearMarks() {
	s.charge(PartNone, nil)
	s.Load = nil
	s.Caller = nil
	s.InLock = false
	s.inVerifier = false
}
