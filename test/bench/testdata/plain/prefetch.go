// Package prefetch does nothing here, for comparison.
package prefetch

func Value[T any](*T) {}

func Slice[T any]([]T) {}
