#!/usr/bin/env bash
# Runs floret's SocketCAN and V4L2 code against the vcan and vivid drivers of Debian's kernel, under QEMU. The guest
# reads this machine's files, cannot write them, and has no network. Run `scripts/build.sh test_robot` first. It needs:
#   apt install qemu-system-x86 busybox-static cpio kmod iproute2
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get download --quiet "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')"
dpkg-deb --extract linux-image-*.deb kernel
[[ -d kernel/lib ]] || ln -s usr/lib kernel/lib
release=$(basename kernel/lib/modules/*)
depmod --basedir kernel "$release"

mkdir -p guest/{bin,host}
cp /bin/busybox guest/bin
for module in virtio_pci 9pnet_virtio 9p can_raw vcan sch_netem vivid; do
  modprobe --dirname kernel --set-version "$release" --show-depends "$module"
done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
  cp "$file" guest
  basename "$file"
done >guest/modules

# vcan's `echo` makes it confirm a frame as a real controller does, and netem then plays a bus that nobody is on.
cat >guest/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in \$(cat /modules); do
  case \$module in
    vcan*) insmod /\$module echo=1 ;;
    vivid*) insmod /\$module n_devs=2 node_types=1,1 ;;
    *) insmod /\$module ;;
  esac
done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 host /host
mount -t devtmpfs dev /host/dev
mount -t proc proc /host/proc
mkdir /host/dev/shm
chroot /host /bin/sh -c '
  PATH=/usr/sbin:/usr/bin
  for name in vcan0 empty0 down0; do ip link add \$name type vcan; done
  ip link set vcan0 up && ip link set empty0 up && tc qdisc add dev empty0 root netem loss 100%
  "$root/build/bin/test_robot" "[emulated]" --colour-mode none && echo "The devices passed."'
poweroff -f
END
chmod +x guest/init
(cd guest && find . | cpio --quiet --create --format newc) >initrd

timeout 900 qemu-system-x86_64 -m 2048 -cpu Nehalem -nographic -no-reboot -nic none -kernel "kernel/boot/vmlinuz-$release" \
  -initrd initrd -append 'console=ttyS0 quiet panic=-1' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null | tee log
grep -q '^The devices passed' log
