// Package lifecycle stands between Terraform and the SDK, and gives every
// resource of every cloud the same guarantees:
//
//   - A cloud is contacted on first use only.
//   - A plan can warn, and a destroy is planned too.
//   - Create and Update end by reading the cloud. If they fail, state still gets
//     what the cloud shows, on top of the prior state and never the planned one.
//   - "Not found" removes a resource only if it was asked where the resource lives.
//   - A [Keeper] can take attributes out of the SDK's hands, which pairs the
//     elements of a list by position and so confuses one disk with another.
//
// It knows nothing of disks or of any cloud.
package lifecycle
