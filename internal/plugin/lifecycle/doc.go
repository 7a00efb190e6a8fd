// Package lifecycle is the provider's protocol server. It wraps the SDK's, and calls
// each cloud's [Resource] with one typed argument: a [Plan] or an [Operation].
//
// It gives every resource the same guarantees:
//
//   - A cloud is contacted on first use only.
//   - A plan can warn, and a destroy is planned too.
//   - Create and Update end by reading the cloud. If they fail, state still gets
//     what the cloud shows, on top of the prior state and never the planned one.
//   - "Not found" removes a resource only if it was asked where the resource lives.
//   - A panic becomes an error, and loses no object.
//
// The SDK validates arguments, applies defaults and stores attributes. It never sees
// the disk blocks, which it would pair by position. Package tfdisk plans and stores those.
//
// To follow a plan, start at plan.go. To follow an apply, start at apply.go.
package lifecycle
