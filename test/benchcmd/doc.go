// Package benchcmd tests the bench command on real programs, and measures how well its gate decides.
package benchcmd
