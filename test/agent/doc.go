// Package agent tests the agent command on the real binary, against collectors
// on loopback that behave and misbehave.
package agent
