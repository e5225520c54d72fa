"""Debian's packages for any architecture, unpacked into a folder, and builds against them."""

import glob
import os
import shutil
import subprocess

from product import BUILD, SOURCE

TRIPLETS = {"arm64": "aarch64-linux-gnu", "ppc64el": "powerpc64le-linux-gnu"}
LIBRARIES = ["libhwloc15", "libnuma1", "libjansson4", "libcsv3", "libdw1", "libpfm4"]
HEADERS = ["libhwloc-dev", "libnuma-dev", "libjansson-dev", "libcsv-dev", "libck-dev", "libdw-dev", "libelf-dev", "libpfm4-dev"]
MAKE_ENVIRONMENT = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "TMPDIR")}


def unpack(architecture, name, with_dependencies=(), alone=(), needed_by=None):
    """Uses apt with state of its own, so that the system's is left as it is."""
    root = f"{BUILD}/foreign/{architecture}/{name}"
    if os.path.exists(root):
        return root
    state = f"{BUILD}/foreign/{architecture}/apt"
    for folder in ("lists", "cache/archives"):
        os.makedirs(f"{state}/{folder}/partial", exist_ok=True)
    settings = {"APT::Architecture": architecture, "APT::Architectures": architecture, "Dir::State::lists": f"{state}/lists",
                "Dir::State::status": "/dev/null", "Dir::Cache": f"{state}/cache", "Debug::NoLocking": "1", "APT::Sandbox::User": "root"}
    options = [f"-o{key}={value}" for key, value in settings.items()]
    apt = lambda *words: subprocess.run(["apt-get", "-qq", *options, *words], cwd=f"{state}/cache/archives", check=True)
    if not glob.glob(f"{state}/lists/*Packages*"):
        apt("update")
    if needed_by:
        listing = subprocess.run(["apt-cache", *options, "depends", needed_by], check=True, capture_output=True, text=True).stdout
        alone = [listing.split("Depends:")[1].split()[0]]
    if with_dependencies:
        apt("install", "-y", "--download-only", "--no-install-recommends", *with_dependencies)
    if alone:
        apt("download", *alone)
    shutil.rmtree(f"{root}.part", ignore_errors=True)
    for package in glob.glob(f"{state}/cache/archives/*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, f"{root}.part"], check=True)
        os.unlink(package)
    os.rename(f"{root}.part", root)
    return root


def make(folder, *words):
    """Builds in BUILD/cross/FOLDER, untouched by the make that runs the tests."""
    build = f"{BUILD}/cross/{folder}"
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", f"PROGRAM={build}/ccbench", *(word.format(build=build) for word in words)],
                   cwd=SOURCE, env=MAKE_ENVIRONMENT, check=True)
    return build


def cross_build(architecture):
    """The program, and the root that holds its libraries."""
    triplet = TRIPLETS[architecture]
    root = unpack(architecture, "root", LIBRARIES + ["busybox-static"], HEADERS)
    build = make(architecture, f"CC={triplet}-gcc", "PKG_CONFIG=false", "CFLAGS=-O2 -Werror", f"CPPFLAGS=-isystem {root}/usr/include -isystem {root}/usr/include/{triplet}",
                 f"LDFLAGS=-L{root}/usr/lib/{triplet} -Wl,-rpath-link={root}/usr/lib/{triplet}:{root}/lib/{triplet}")
    return f"{build}/ccbench", root
