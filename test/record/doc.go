// Package record tests the record, list and doctor commands on the real binary.
package record
