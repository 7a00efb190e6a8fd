# shellcheck shell=bash
# The guest mode of scripts/lab, which sources this file: Nova's libvirt driver with QEMU in
# software emulation, and Cinder on two pools of a Ceph cluster whose one OSD is a sparse file.

PACKAGES+=(ceph-{common,mon,osd} libvirt-{clients,daemon,daemon-driver-qemu} python3-libvirt
  qemu-{system-x86,block-extra}
  # The guest's image is built with these, and from these.
  cpio dosfstools kmod mtools syslinux syslinux-common
  btrfs-progs busybox-static cloud-guest-utils e2fsprogs fdisk lvm2 xfsprogs)
BACKENDS+=(libvirtd ceph-osd ceph-mon)
PORT["ceph_mon"]=$((LAB_PORT + 9)) PORT["ceph_first"]=$((LAB_PORT + 10)) PORT["ceph_last"]=$((LAB_PORT + 29))
# An unprivileged libvirtd keeps its files in the XDG folders.
CLEAN+=("CEPH_CONF=$ETC/ceph.conf" "XDG_CONFIG_HOME=$ETC" "XDG_RUNTIME_DIR=$RUN" "XDG_CACHE_HOME=$DATA/cache")

# The guest's kernel is unpacked here. Installing its package would add it to this machine's boot menu.
KERNEL=/var/cache/openstack-lab/kernel

mode_install() {
  local package
  if [[ -d $KERNEL ]]; then return; fi
  ((EUID == 0)) || die 'install needs root'
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" { print $2 }')
  rm -rf "$KERNEL.part"
  install -d -m 755 "${KERNEL%/*}" "$KERNEL.part"
  (cd "$KERNEL.part" && apt-get download "$package")
  dpkg-deb --extract "$KERNEL.part"/*.deb "$KERNEL.part"
  rm "$KERNEL.part"/*.deb
  depmod --basedir "$KERNEL.part" "${package#linux-image-}"
  mv "$KERNEL.part" "$KERNEL"
}

mode_prepare() {
  [[ -d $KERNEL ]] || die "the guest's kernel is missing; run: LAB_MODE=guest $0 install"
  ((${#LAB_DIR} <= 40)) || die "LAB_DIR takes at most 40 characters, or the paths of QEMU's sockets are too long"
  ((EUID == 0)) || return 0
  # As root, libvirtd would be the machine's own, with its files in /etc, /run and /var.
  [[ -e $LAB_DIR ]] || install -d -m 700 -o nobody -g nogroup "$LAB_DIR"
  [[ $(stat -c %U "$LAB_DIR") == nobody ]] ||
    die "root runs this lab as nobody, who does not own $LAB_DIR; name a LAB_DIR that does not exist yet"
  exec setpriv --reuid nobody --regid nogroup --clear-groups --no-new-privs \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LAB_MODE=guest "LAB_DIR=$LAB_DIR" "LAB_PORT=$LAB_PORT" "$SELF" up
}

# logged NAME COMMAND...: runs a command to its end, with its output in the log of NAME.
logged() { "${CLEAN[@]}" "${@:2}" >>"$LOG/$1.log" 2>&1 || die "$2 failed; see $LOG/$1.log"; }

configure_guest() {
  mkdir -p "$ETC/libvirt" "$RUN/consoles" "$DATA/home/.ceph"
  render "$ASSETS/guest/nova.conf" >>"$ETC/nova.conf"
  render "$ASSETS/guest/cinder.conf" >>"$ETC/cinder.conf"
  render "$ASSETS/guest/qemu.conf" >"$ETC/libvirt/qemu.conf"
  render "$ASSETS/guest/ceph.conf" >"$ETC/ceph.conf"
  # libvirt does not pass CEPH_CONF on to QEMU.
  cp "$ETC/ceph.conf" "$DATA/home/.ceph/ceph.conf"
}

create_monitor() {
  rm -rf "$DATA/ceph"
  mkdir -p "$DATA/ceph/mon"
  logged ceph-mon ceph-mon --id lab --mkfs
}

# The monitor refuses a command that a client sends before it has the cluster's id, so these are repeated.
tell_monitor() { await ceph-mon "${CLEAN[@]}" "$@"; }

create_osd() {
  local uuid=33333333-3333-4333-8333-333333333333
  rm -rf "$DATA/ceph/osd"
  mkdir "$DATA/ceph/osd"
  tell_monitor ceph osd new "$uuid" 0
  logged ceph-osd ceph-osd --id 0 --mkfs --osd-uuid "$uuid"
}

create_pools() {
  local pool
  for pool in volumes remote; do
    tell_monitor ceph osd pool create "$pool" 4
    tell_monitor timeout 120 rbd pool init "$pool"
  done
}

virsh_lab() { "${CLEAN[@]}" virsh --quiet --connect "qemu+unix:///session?socket=$RUN/libvirt/libvirt-sock" "$@"; }

mode_start() {
  say 'storage and hypervisor'
  configure_guest
  start libvirtd libvirtd
  once monitor create_monitor
  start ceph-mon ceph-mon --id lab -d
  await ceph-mon listens ceph_mon
  once osd create_osd
  start ceph-osd ceph-osd --id 0 -d
  once image logged image "$ASSETS/guest/build-image" "$KERNEL" "$DATA/guest.raw"
  once pools create_pools
  await ceph-osd "${CLEAN[@]}" timeout 10 rbd list volumes
  await libvirtd test -S "$RUN/libvirt/libvirt-sock"
}

image_bytes() { cat "$DATA/guest.raw"; }
IMAGE_PROPERTIES=', "hw_scsi_model": "virtio-scsi"'

# A retype between "standard" and "fast" leaves the data where it is, and one to "archive" moves it.
mode_seed() {
  local types=$CINDER/$PROJECT/types name
  for name in standard fast multiattach; do
    api POST "$types/$(ensure "$types" volume_type "$name")/extra_specs" \
      '{"extra_specs": {"volume_backend_name": "lab"}}'
  done
  ensure "$types" volume_type archive 'extra_specs: {volume_backend_name: "remote"}'
}

# Guests outlive libvirtd, so they are powered off first.
mode_stop() {
  local guest
  pid_of libvirtd >/dev/null || return 0
  for guest in $(virsh_lab list --name); do virsh_lab destroy "$guest"; done
}

mode_env() { echo "export MULTIDISK_CONSOLE_DIR=$RUN/consoles"; }
