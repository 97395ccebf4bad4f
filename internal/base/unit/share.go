package unit

// Percent returns part as a percentage of whole, and 0 if there is no whole.
func Percent(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// BriefPercent writes a percentage in at most six characters, and never a small one as zero.
func BriefPercent(percent float64) string {
	if percent > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return Fixed(percent, 1) + "%"
}

// Share is a weight as every command's JSON has it.
type Share struct {
	Samples uint64  `json:"samples"`
	Period  uint64  `json:"period"`
	Percent float64 `json:"percent"`
}

// ShareOf returns a weight with its percentage of a whole period.
func ShareOf(samples, period, whole uint64) Share {
	return Share{Samples: samples, Period: period, Percent: Round(Percent(period, whole), 4)}
}
