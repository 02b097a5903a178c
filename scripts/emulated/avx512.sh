#!/usr/bin/env bash
# Runs the tests of the CPU's kernels on a Sapphire Rapids that Bochs emulates, which has each x86 instruction set that
# they use. It is for a machine without AVX-512, and takes some minutes. Run `scripts/build.sh test_runtime test_edge`
# first. Bochs 3 is built from Debian 13's source. It needs:
#   apt install busybox-static cpio isolinux syslinux-common xorriso
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
bochs=${XDG_CACHE_HOME:-$HOME/.cache}/floret/bochs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if [[ ! -x $bochs/bin/bochs ]]; then
  mkdir -p lists/partial archives/partial
  echo 'deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main' >sources.list
  own_lists=(-qq -o "Dir::State=$work" -o "Dir::Cache=$work" -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  apt-get "${own_lists[@]}" update
  apt-get "${own_lists[@]}" source --download-only bochs
  mkdir source && tar -C source --strip-components 1 -xf bochs_*.orig.tar.*
  (
    cd "$(dirname "$(find source -name bochs.h)")"
    CXXFLAGS=-O2 ./configure --with-nogui --enable-x86-64 --enable-avx --enable-evex --enable-amx --enable-vmx=2 --enable-pci \
      --enable-all-optimizations --disable-docbook
    make -j "$(nproc)" bochs
    install -D bochs "$bochs/bin/bochs"
  ) >build.log 2>&1 || { tail build.log >&2 && exit 1; }
fi

apt-get download -qq bochsbios vgabios "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')"
for package in *.deb; do dpkg-deb --extract "$package" packages; done

mkdir -p guest/{bin,proc,sys,tmp} disc
cp /bin/busybox guest/bin
programs=("$root"/build/bin/test_{runtime,edge})
mapfile -t libraries < <(ldd "${programs[@]}" | grep -oE '[[:space:]]/[^ ]+' | tr -d '[:blank:]' | sort -u)
cp --parents --dereference --recursive "${programs[@]}" "${libraries[@]}" "$root"/tests/{formats,golden/tiny_v8_last.pt} guest
for library in "${libraries[@]}"; do # ldd gives only one name of a file that is needed under several
  find -L "$(dirname "$library")" -maxdepth 1 -name '*.so.*' -samefile "$library" -exec sh -c '[ -e "guest$1" ] || ln "guest$0" "guest$1"' "$library" {} \;
done
cat >guest/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
export OMP_WAIT_POLICY=passive
grep -m 1 '^flags' /proc/cpuinfo | grep -oE 'avx[^ ]*' | xargs
${programs[1]} --colour-mode none && ${programs[0]} --colour-mode none && echo "The kernels passed."
sleep 1
poweroff -f
END
chmod +x guest/init
(cd guest && find . | cpio --quiet --create --format newc) >disc/initrd

cp packages/boot/vmlinuz-* disc/kernel
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
echo 'DEFAULT kernel initrd=initrd console=ttyS0,115200 quiet mitigations=off clearcpuid=amx_tile,fsrm,xsavec,xsaves nokaslr no5lvl' >disc/isolinux.cfg
xorrisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc
cat >bochsrc <<END
megs: 1024
cpu: model=sapphire_rapids, ips=200000000
romimage: file=packages/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=packages/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=${1:-log}
panic: action=fatal
END
timeout 3600 "$bochs/bin/bochs" -q -f bochsrc </dev/null >bochs.log 2>&1 || tail -n 5 bochs.log # switching off counts as a failure
cat "${1:-log}"
grep -q '^The kernels passed' "${1:-log}"
