// Package bench measures the provider, for `make bench`. Its tests hold the
// figures that are counts, on a virtual clock; its benchmarks report the ratios.
package bench
