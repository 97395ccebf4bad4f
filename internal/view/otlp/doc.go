// Package otlp sends profiles with the OpenTelemetry protocol, over HTTP.
//
// A [Batch] gathers the samples of one interval, and an [Exporter] queues and
// delivers it. The messages are OpenTelemetry's "slim" generated packages: the
// others link in gRPC, which would slow the start of every command.
package otlp

// The profiles signal is in development, and its schema still changes. Raise
// developmentVersion together with the generated packages.
const (
	profilesPath             = "/v1development/profiles"
	developmentVersionHeader = "Otlp-Profiles-Development-Version"
	developmentVersion       = "1"
)
