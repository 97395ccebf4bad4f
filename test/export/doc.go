// Package export tests the export and diff commands through the tools that read their output.
package export
