// Package api guards what the module promises: the exported API of its public
// packages, the direction of its imports, and that other modules can use it.
package api
