package cli

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// parseDuration takes Go's durations and days, as in 1.5d. It returns 0 for anything else.
func parseDuration(text string) time.Duration {
	count, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		d, _ := time.ParseDuration(text)
		return d
	}
	const day = float64(24 * time.Hour)
	days, err := strconv.ParseFloat(count, 64)
	if fits := days > 0 && days*day < math.MaxInt64; err != nil || !fits {
		return 0
	}
	return time.Duration(days * day)
}
