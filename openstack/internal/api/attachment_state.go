package api

import (
	"fmt"
	"slices"
	"strings"
)

// Deletes reports whether a volume has delete_on_termination on the server.
func (s Server) Deletes(volumeID string) bool {
	return slices.Contains(s.Volumes, ServerVolume{volumeID, true})
}

// AttachHindrance says why Nova will not attach a volume to the server or
// detach one, unless that passes by itself as a migration does.
func (s Server) AttachHindrance() error {
	if s.LockedOut() {
		return fmt.Errorf("server %s is locked, and Nova attaches and detaches no volume until it is unlocked", s.ID)
	}
	cure := map[string]string{Suspended: "resumed", Rescued: "unrescued", Failed: "repaired"}[s.State]
	if cure == "" || s.Task != "" {
		return nil
	}
	return fmt.Errorf("server %s is in state %s, and Nova attaches and detaches no volume until it is %s",
		s.ID, s.State, cure)
}

// ShareHindrance says why Nova will not give the server a volume that several servers can share.
func (s Server) ShareHindrance(volume Volume) error {
	if s.State != Offloaded || !volume.Multiattach {
		return nil
	}
	return fmt.Errorf("server %s is in state %s, and takes no multiattach volume until it is unshelved", s.ID, s.State)
}

// UnplugHindrance says why the guest cannot give up the disk at a device. Nova would accept the detach and
// fail minutes later, and the guest would lose the disk once it ran again, while the cloud showed it attached.
func (s Server) UnplugHindrance(device string) error {
	// Only a virtio disk needs the guest's help to leave.
	if s.State != Paused || s.Task != "" || !strings.HasPrefix(device, "/dev/vd") {
		return nil
	}
	return fmt.Errorf("server %s is paused, and its guest cannot give up %s until it is unpaused", s.ID, device)
}

// DowntimeHindrance says why the server cannot be stopped for an offline growth and brought back as it is.
func (s Server) DowntimeHindrance() error {
	switch {
	case s.LockedOut():
		return fmt.Errorf(`server %s is locked, and extend = "offline" must stop it; unlock it first`, s.ID)
	case s.State != Active && s.State != Stopped && s.Task == "":
		return fmt.Errorf(`server %s is in state %s, and extend = "offline" needs it active or stopped`, s.ID, s.State)
	}
	return nil
}

// SwapHindrance says why Nova cannot move the server's volumes to another backend.
func (s Server) SwapHindrance() error {
	if slices.Contains([]string{Active, Paused, Resized}, s.State) || s.Task != "" {
		return nil
	}
	return fmt.Errorf("server %s is in state %s, and Nova moves only the volumes of an active or paused server",
		s.ID, s.State)
}
