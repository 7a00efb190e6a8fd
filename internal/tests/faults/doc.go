// Package faults holds the tests that fail everything, one thing at a time: the
// fault sweep and the random lives. They run the provider in process and on a
// virtual clock, so its real timeouts and back-offs cost no time.
//
// By default they run a seeded sample. With $MULTIDISK_SOAK set they run in full,
// and $MULTIDISK_SEED chooses another seed.
package faults
