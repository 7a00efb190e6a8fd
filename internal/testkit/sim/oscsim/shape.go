package oscsim

// The volume types.
const (
	standard = "standard"
	gp2      = "gp2"
	io1      = "io1"
)

const (
	maxVolumeGiB  = 14901
	minIo1GiB     = 4 // the real minimum is not known, and may be 1
	minIops       = 100
	maxIops       = 13000
	maxIopsPerGiB = 300
	maxGp2Iops    = 10000 // the real cap is not known
)

// shape is the part of a volume that an update can change.
type shape struct {
	Size       int32
	VolumeType string
	Iops       *int32 // nil for standard
}

// newShape checks what a caller asks for, and derives the IOPS of gp2.
func newShape(size int32, volumeType string, iops *int32) (shape, error) {
	s := shape{size, volumeType, iops}
	switch {
	case volumeType != standard && volumeType != gp2 && volumeType != io1:
		return s, invalid(codeBadValue, "The VolumeType '%s' does not exist.", volumeType)
	case size < 1 || size > maxVolumeGiB:
		return s, invalid(codeBadSize, "The size must be between 1 and %d GiB.", maxVolumeGiB)
	case volumeType != io1 && iops != nil:
		return s, invalid(codeBadIops, "Iops can be set on io1 volumes only.")
	case volumeType == standard:
	case volumeType == gp2:
		s.Iops = gp2Iops(size)
	case iops == nil:
		return s, missing("Iops")
	case size < minIo1GiB:
		return s, invalid(codeTooSmall, "An io1 volume has at least %d GiB.", minIo1GiB)
	case *iops < minIops || *iops > maxIops:
		return s, invalid(codeBadIops, "Iops must be between %d and %d.", minIops, maxIops)
	case *iops > maxIopsPerGiB*size:
		return s, invalid(codeIopsRatio, "Iops must be at most %d per GiB.", maxIopsPerGiB)
	}
	return s, nil
}

func gp2Iops(size int32) *int32 { return new(min(max(minIops, 3*size), maxGp2Iops)) }

// updated returns the shape after an update. A nil argument changes nothing.
func (s shape) updated(size *int32, volumeType *string, iops *int32) (shape, error) {
	if size != nil && *size < s.Size {
		return s, invalid(codeBadSize, "The size cannot go from %d GiB down to %d.", s.Size, *size)
	}
	newType := valueOr(volumeType, s.VolumeType)
	if iops == nil && s.VolumeType == io1 && newType == io1 {
		iops = s.Iops
	}
	return newShape(valueOr(size, s.Size), newType, iops)
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
