// Package text renders profiles as plain text, JSON and CSV. Where perf has a
// layout, this is the same one, so that scripts written for perf keep working.
package text
