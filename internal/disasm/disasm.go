// Package disasm turns x86-64, arm64 and BPF instructions into text.
package disasm
