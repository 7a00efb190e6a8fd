package stacksim

import "slices"

// What the lab is seeded with.
const (
	Region    = "RegionOne"
	User      = "lab"
	Project   = "lab"
	Admin     = "admin"        // a user and its project
	Password  = "lab-password" // of every user
	ProjectID = "359def29ef7b46ad9572f0ffe706e6a1"
	UserID    = "2b73844e77c04003b48c835e7b60e5b0"

	ImageID          = "11111111-1111-4111-8111-111111111111" // lab-image
	PrivateNetworkID = "a276a150-0c16-428b-8bcd-2bd678a04cfe"
	PublicNetworkID  = "29e15b93-2683-4896-a36e-ef84337e2030"
	PublicSubnetID   = "5d1c8f0e-7a52-4b0c-9d3e-6f1a2b3c4d5e"
	Zone             = "nova"
)

// What the simulator has besides.
const (
	// OtherProject is a second project, in which User is a member too.
	OtherProject   = "other"
	OtherProjectID = "0f7c1d5e9b2a4c6d8e0f1a2b3c4d5e6f"

	// The application credential is User's, in Project.
	CredentialID     = "7d3f0c1b5a9e4d2c8b6a0f1e2d3c4b5a"
	CredentialName   = "lab-credential"
	CredentialSecret = "lab-credential-secret"

	SecondImageID   = "22222222-2222-4222-8222-222222222222" // lab-image-2
	EphemeralFlavor = "lab.ephemeral"                        // id 3, with 4 GiB of ephemeral disk and 512 MiB of swap
	ArchiveType     = "archive"                              // on another backend: a retype needs a migration
	ThrottledType   = "throttled"                            // with front-end QoS
	FarType         = "far"                                  // offered only in FarZone
	FarZone         = "far"                                  // which Options.VolumeZones must name
	KeyPair         = "lab-key"
	SecurityGroup   = "web" // beside "default"
	ServerGroupID   = "33333333-3333-4333-8333-333333333333"
	Hypervisor      = "lab-host"
)

const (
	adminUserID      = "5e0d9c8b7a6f4e3d2c1b0a9f8e7d6c5b"
	adminProjectID   = "bc11290b7a8e41ac866c63bc3bd4f1bc"
	serviceUserID    = "73b737aac7074873889d15abec59b605"
	serviceProjectID = "ffe548c8775f47378390416da248fc72"
	routerID         = "b873fcde-9ab5-4674-a8a6-c2b1f8e8423e"
	volumeServiceID  = "77777777-7777-4777-8777-777777777777"
	frontEndQoSID    = "88888888-8888-4888-8888-888888888888"
	seededAt         = "2026-01-01T00:00:00Z"
	imageChecksum    = "b6d81b360a5672d80c27430f39153e2c"
	backendGiB       = 1_000_000
)

// named is the part of a seeded object by which requests find it.
type named struct{ id, name string }

func (n named) names() named { return n }

func byID[T interface{ names() named }](all []*T, id string) *T {
	return first(all, func(t *T) bool { return (*t).names().id == id })
}

func byIDOrName[T interface{ names() named }](all []*T, ref string) *T {
	return first(all, func(t *T) bool { return (*t).names().id == ref || (*t).names().name == ref })
}

func first[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(all, func(t T) bool { return t == one })
}

type flavor struct {
	named
	vcpus, ramMiB, rootGiB, ephemeralGiB, swapMiB int64
}

type image struct {
	named
	// root is set in the snapshot of a volume-backed server, which holds no data of its own.
	root *snapshot
	Image
}

type volumeType struct {
	named
	multiattach, remote bool
	// qosID names front-end QoS specs, and zone is the only one that the type is offered in.
	qosID, zone string
}

type securityGroup struct{ named }

type project struct{ named }

type user struct {
	named
	projects []string
}

var (
	flavors = []*flavor{
		{named{"1", "lab.small"}, 1, 512, 1, 0, 0},
		{named{"2", "lab.large"}, 2, 1024, 2, 0, 0},
		{named{"3", EphemeralFlavor}, 2, 1024, 2, 4, 512},
	}
	images = []*image{{named: named{ImageID, "lab-image"}}, {named: named{SecondImageID, "lab-image-2"}}}
	// The first is the default.
	volumeTypes = []*volumeType{
		{named: named{"b9db6093-2d4f-464e-94b3-0694817734ea", "standard"}},
		{named: named{"8a3e6a73-dade-49e7-ab62-c6775d737521", "fast"}},
		{named: named{"885d9d1b-a127-464d-9351-628b2ca6ccb3", "multiattach"}, multiattach: true},
		{named: named{"4b34302d-faa8-422a-a06d-f505dec98760", "__DEFAULT__"}},
		{named: named{"44444444-4444-4444-8444-444444444444", ArchiveType}, remote: true},
		{named: named{"44444444-4444-4444-8444-444444444445", ThrottledType}, qosID: frontEndQoSID},
		{named: named{"44444444-4444-4444-8444-444444444446", FarType}, remote: true, zone: FarZone},
	}
	// The first is the default.
	securityGroups = []*securityGroup{
		{named{"778997bc-3585-409b-9ad9-1b0097036266", "default"}},
		{named{"55555555-5555-4555-8555-555555555555", SecurityGroup}},
	}
	projects = []*project{{named{ProjectID, Project}}, {named{OtherProjectID, OtherProject}}, {named{adminProjectID, Admin}}}
	users    = []*user{
		{named{UserID, User}, []string{ProjectID, OtherProjectID}},
		{named{adminUserID, Admin}, []string{adminProjectID}},
	}
)

func seedNetworks() []*network {
	return []*network{
		{named: named{PrivateNetworkID, "private"}, project: ProjectID, subnets: []*subnet{
			newSubnet("3cb5c3c3-530f-4ab7-9962-36aa40ebcdff", "private", "198.51.100.0/24"),
			// The lab's one subnet is too small for a fleet.
			newSubnet("66666666-6666-4666-8666-666666666666", "private-overflow", "198.18.0.0/15"),
		}},
		{named: named{PublicNetworkID, "public"}, project: adminProjectID, external: true, subnets: []*subnet{
			newSubnet(PublicSubnetID, "public", "203.0.113.0/24"),
		}},
	}
}
