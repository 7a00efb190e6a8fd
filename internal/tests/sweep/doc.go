// Package sweep tests every argument of every resource type with Terraform's own
// features: under ignore_changes, unknown until apply, null, empty, written out
// as state has it, and imported. It runs the provider in process.
//
// By default some cases end at their plan. With $MULTIDISK_SOAK set there are more,
// and each is applied.
//
// The arguments come from the provider's schema, so a new one joins by itself.
// If the cloud takes none of the values that can be derived from the schema, the
// test asks for a sample. One argument runs alone with
//
//	go test ./internal/tests/sweep -run 'TestArguments/outscale_vm/^user_data$'
package sweep
