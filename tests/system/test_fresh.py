"""The README's commands, and the package, in a bare Debian root."""

import glob

from foreign import MAKE_ENVIRONMENT
from product import *


@unittest.skipIf(os.geteuid(), "debootstrap and chroot need root")
class Fresh(ProductTest):
    def inside(self, root, script):
        # The mounts are private to this command, so that removing the root afterwards is safe.
        mounts = "; ".join(f"mount --rbind /{name} {root}/{name}" for name in ("proc", "sys", "dev"))
        return self.shell("unshare", "--mount", "sh", "-ec", f'{mounts}; exec chroot {root} sh -ec "$0"', script, timeout=2400,
                          env={**{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}).stdout

    def test_in_a_bare_root(self):
        listing = self.shell("apt-get", "indextargets", "--format", "$(REPO_URI) $(CODENAME)", "Label: Debian").stdout
        mirror, suite = listing.splitlines()[0].split()
        self.shell("debootstrap", "--variant=minbase", "--include=make", suite, "root", mirror)
        shutil.copytree("/etc/apt/apt.conf.d", self.path("root/etc/apt/apt.conf.d"), dirs_exist_ok=True)
        self.shell("make", "-s", "-C", SOURCE, "deb", f"BUILD={self.folder}/build", env=MAKE_ENVIRONMENT)
        self.shell("cp", "-a", "root", "second")
        self.shell("tar", "-xzf", *glob.glob(self.path("build/*.tar.gz")), "-C", "root/srv")

        self.assertIn("libhwloc-dev", self.inside("root", "cd /srv/*; ! make 2>&1; ! command -v gcc"))
        self.assertRegex(self.inside("root", "cd /srv/*; make setup run"), r"LOAD_FROM_MODIFIED: \S+ ns")
        self.assertRegex(self.inside("root", "cd /srv/*; make setup test 2>&1"), r"cli: \d+ passed, 0 failed")

        shutil.copy(*glob.glob(self.path("build/*.deb")), self.path("second/srv/ccbench.deb"))
        script = "apt-get -qq update; apt-get -qq install --no-install-recommends /srv/ccbench.deb; cd /tmp; setpriv --reuid=65534 ccbench -t 7 --output run.html"
        self.assertRegex(self.inside("second", script), r"LOAD_FROM_MODIFIED: \S+ ns")

    def test_the_portable_copy_runs_where_there_is_no_library_at_all(self):
        tarball = self.shell("make", "-s", "-j2", "-C", SOURCE, "portable", f"BUILD={self.folder}/build", f"PROGRAM={self.folder}/build/ccbench",
                             env=MAKE_ENVIRONMENT).stdout.split()[-1]
        for name in ("bin", "proc", "sys", "dev", "home"):
            os.makedirs(self.path(f"bare/{name}"))
        shutil.copy(shutil.which("busybox"), self.path("bare/bin/busybox"))
        os.symlink("busybox", self.path("bare/bin/sh"))
        shutil.copy(tarball, self.path("bare/home/copy.tar.gz"))
        os.chown(self.path("bare/home"), 65534, 65534)
        self.shell("chroot", "bare", "/bin/busybox", "--install", "-s", "/bin")
        script = ("cd /home; tar xzf copy.tar.gz; ln -s ccbench-*/ccbench run; id -u; ./run -t 26 --output run.html; "
                  "./run stat --dry-run --cpu-model skylake -e MEM_LOAD_RETIRED:L2_MISS; cat ccbench-*/licences/PACKAGES; ls ccbench-*/licences")
        mounts = "; ".join(f"mount --rbind /{name} bare/{name}" for name in ("proc", "sys", "dev"))
        shown = self.shell("unshare", "--mount", "sh", "-ec", f'{mounts}; exec chroot --userspec=65534:65534 bare /bin/sh -ec "$0"', script).stdout
        self.assertRegex(shown, r"(?s)^65534\n.*LOAD_FROM_L1: \S+ ns.*L2_MISS.*source package glibc.*\nlibhwloc")
