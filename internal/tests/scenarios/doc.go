// Package scenarios holds the acceptance tests that are written once and run on
// every cloud. Each is judged by the cloud and ends with an empty plan.
package scenarios
