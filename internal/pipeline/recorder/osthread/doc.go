// Package osthread runs a function on a thread that is never used for anything else.
package osthread
