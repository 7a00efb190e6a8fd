// Package compat holds the tests that open what earlier releases wrote.
//
// Each folder testdata/RELEASE/CLOUD/CASE has a configuration, the state that the
// release's binary left for it, and the requests that the binary sent. A test sends
// those requests to a new simulator, which gives it the cloud that the state describes.
//
// The files of a release never change. To add a release, build it, and run
//
//	go test ./internal/tests/compat -run TestRecord -release COMMIT -binary PATH
package compat
