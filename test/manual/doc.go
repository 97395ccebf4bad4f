// Package manual runs the commands that the README and the manual show.
package manual
