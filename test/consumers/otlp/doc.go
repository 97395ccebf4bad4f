// Package otlp has the agent's output read by its real consumers: the
// OpenTelemetry Collector's receiver, and Prometheus's parser.
package otlp
