package perfevent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCPU is well above the largest NR_CPUS of any kernel.
const maxCPU = 1<<16 - 1

// ParseCPUs reads a list such as "0,2-5" and returns its CPUs in order.
func ParseCPUs(list string) ([]int, error) {
	list = strings.TrimSpace(list)
	if list == "" {
		return nil, nil
	}
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		low, high, ok := parseRange(part, maxCPU)
		if !ok || len(cpus) > maxCPU {
			return nil, fmt.Errorf("bad CPU list %q: expected numbers up to %d, as in 0,2-5", list, maxCPU)
		}
		for cpu := low; cpu <= high; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus), nil
}

// parseRange reads "N" or "N-M".
func parseRange(text string, limit int) (low, high int, ok bool) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.Atoi(first)
	high, highErr := strconv.Atoi(last)
	return low, high, lowErr == nil && highErr == nil && 0 <= low && low <= high && high <= limit
}
