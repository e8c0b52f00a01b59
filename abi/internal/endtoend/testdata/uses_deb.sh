# uses_deb.sh PACKAGE FOLDER, as root in a mount namespace. It installs the package in an
# overlay of /, has an ordinary user build and run hello.c there, and removes the package.
set -eu
testdata=$PWD/testdata
mount -t tmpfs tmpfs "$2"
cd "$2"
mkdir changes work root
mount -t overlay -o lowerdir=/,upperdir=changes,workdir=work overlay root
mount --rbind /dev root/dev
mount --rbind /proc root/proc
mount -t tmpfs tmpfs root/tmp
cp "$1" root/tmp/tutti.deb
cp "$testdata/hello.c" "$testdata/check.h" root/tmp

exec chroot root sh -euc '
	cd /tmp
	rm -rf /opt/tutti
	dpkg --install tutti.deb >&2
	setpriv --reuid 65534 --regid 65534 --clear-groups env -i PATH=/opt/tutti/bin:/usr/bin:/bin sh -ec "
		mpicc hello.c -o hello -lm
		mpirun -n 2 ./hello"
	mkdir /opt/tutti/lib/tutti/python/__pycache__ # as Python does in a job of root
	dpkg --remove tutti >&2
	! ls -R /opt/tutti >&2'
