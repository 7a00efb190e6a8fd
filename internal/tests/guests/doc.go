// Package guests holds the tests that judge from inside a real guest, by the sizes of its block
// devices and the checksums of its files. They need the guest mode of scripts/lab, and run with
// make testacc-guest.
package guests
