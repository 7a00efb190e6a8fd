package api

// NoteEphemeral records the devices of a VM's ephemeral disks for the rest of the run, since no read shows them.
func (c *Client) NoteEphemeral(vm string, devices []string) { c.ephemeral.Store(vm, devices) }

// Ephemeral returns what [Client.NoteEphemeral] was told.
func (c *Client) Ephemeral(vm string) []string {
	noted, _ := c.ephemeral.Load(vm)
	devices, _ := noted.([]string)
	return devices
}
