// Package usercode tests the real binary on user code: names and stacks beside
// perf's, binaries that move or change, bundles and the build-id cache.
package usercode
