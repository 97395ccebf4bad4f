package text

// terminalInk is a terminal attribute. Only the basic ones are used, which
// every theme keeps readable.
type terminalInk string

const (
	inkPlain   terminalInk = ""
	inkBold    terminalInk = "1"
	inkFaint   terminalInk = "2"
	inkHot     terminalInk = "1;31"
	inkWarm    terminalInk = "32"
	inkPlace   terminalInk = "34"
	inkOperand terminalInk = "36"
)

// The shares from which a figure is coloured, as in perf.
const (
	HotPercent  = 5
	WarmPercent = 0.5
)

func (ink terminalInk) paint(s string) string {
	if ink == inkPlain {
		return s
	}
	return "\x1b[" + string(ink) + "m" + s + "\x1b[0m"
}
