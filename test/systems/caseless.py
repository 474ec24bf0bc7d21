"""Shows a folder as APFS would: a name keeps its spelling, and is found in any case and Unicode form."""

import os
import sys
import unicodedata

from fusepy import FUSE, Operations

backing, mount_point = sys.argv[1:]


def fold(name):
    return unicodedata.normalize("NFC", name).casefold()


def real(path):
    found = backing
    for name in filter(None, path.split("/")):
        listed = (each for each in os.listdir(found) if fold(each) == fold(name))
        found = os.path.join(found, next(listed, name))
    return found


def on_real(call):
    return lambda self, path, *rest: call(real(path), *rest)


class Caseless(Operations):
    use_ns = True
    chmod, chown, mkdir, open = map(on_real, [os.chmod, os.lchown, os.mkdir, os.open])
    readlink, rmdir, unlink = map(on_real, [os.readlink, os.rmdir, os.unlink])

    def init(self, path):
        print("mounted", flush=True)

    def getattr(self, path, fd=None):
        stat = os.lstat(real(path))
        plain = {f"st_{key}": getattr(stat, f"st_{key}") for key in "mode ino nlink uid gid size".split()}
        return plain | {f"st_{key}time": getattr(stat, f"st_{key}time_ns") for key in "amc"}

    def readdir(self, path, fd):
        return [".", "..", *os.listdir(real(path))]

    def create(self, path, mode):
        return os.open(real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, fd):
        return os.pread(fd, size, offset)

    def write(self, path, data, offset, fd):
        return os.pwrite(fd, data, offset)

    def truncate(self, path, size, fd=None):
        os.truncate(real(path), size)

    def release(self, path, fd):
        os.close(fd)

    def symlink(self, path, target):
        os.symlink(target, real(path))

    def rename(self, old, new):
        source, target = real(old), real(new)
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(source, target)


FUSE(Caseless(), mount_point, foreground=True, nothreads=True, use_ino=True, entry_timeout=0, attr_timeout=0)
