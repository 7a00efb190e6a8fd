package stacksim

// SetVolumeGroup puts a volume in a generic group, which only microversion 3.13 shows. The empty id takes it out.
func (c *Cloud) SetVolumeGroup(volumeID, groupID string) error {
	return with(c, "volume", c.volumes, volumeID, func(v *volume) error {
		v.groupID = groupID
		return nil
	})
}

// StickNextDetach makes Nova's call to Cinder fail in a volume's next detach.
// Nova does not roll that back, so the volume stays in "detaching".
func (c *Cloud) StickNextDetach(volumeID string) error {
	return with(c, "volume", c.volumes, volumeID, func(v *volume) error {
		v.sticksDetach = true
		return nil
	})
}
