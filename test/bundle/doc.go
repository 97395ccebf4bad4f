// Package bundle tests bundles, compressed recordings and the build-id cache, through the binary.
package bundle
