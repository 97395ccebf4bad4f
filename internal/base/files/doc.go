// Package files is the one place that opens a path from a recording, decodes
// text, unpacks a stream or replaces a file.
//
// What it writes has no name until it is whole, so no signal leaves a part behind.
package files
