#!/bin/sh
# make_deb.sh STAGE VERSION OUT: packs what is installed under STAGE/debian/isoforge into a .deb in the folder OUT.
set -eu
umask 022
here=$(dirname "$(realpath "$0")")
version=$2
out=$(realpath "$3")
cd "$1"

root=debian/isoforge
architecture=$(dpkg --print-architecture)
set -- "$root"/usr/bin/* "$root"/usr/libexec/isoforge/* "$root"/usr/lib/libisoforge.so.*
strip "$@"
gzip -9n "$root"/usr/share/man/man1/*

# dpkg-shlibdeps insists on this layout. It cannot see OpenGL, which is loaded at run time; `control` adds that.
printf 'Source: isoforge\n\nPackage: isoforge\nArchitecture: any\n' >debian/control
size=$(du -sk "$root" | cut -f1)
mkdir "$root/DEBIAN"
libraries=$(dpkg-shlibdeps -O "$@")
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@SIZE@/$size/" \
    -e "s/@LIBRARIES@/${libraries#shlibs:Depends=}/" "$here/control" >"$root/DEBIAN/control"
install "$here/prerm" "$here/postinst" "$root/DEBIAN"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
dpkg-deb --root-owner-group --build "$root" "$out/isoforge_${version}_$architecture.deb"
