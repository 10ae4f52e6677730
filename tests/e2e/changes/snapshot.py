"""Prints all that an undo must restore of a tree: snapshot.py FOLDER [NAME-TO-SKIP...]"""
import hashlib
import os
import stat
import sys


def describe(path, status, names):
    fields = [oct(status.st_mode), status.st_mtime_ns]
    if stat.S_ISLNK(status.st_mode):
        return fields + [os.readlink(path)]
    fields.append([(name, os.getxattr(path, name)) for name in sorted(os.listxattr(path))])
    if stat.S_ISREG(status.st_mode):
        with open(path, 'rb') as file:
            fields.append(hashlib.sha256(file.read()).hexdigest())
        fields.append(names.setdefault(status.st_ino, path))
    return fields


def walk(path, skipped, names):
    status = os.lstat(path)
    needed = 0o500 if stat.S_ISDIR(status.st_mode) else 0o400
    closed = status.st_mode & needed != needed
    if closed:
        os.chmod(path, status.st_mode | needed)
    print(ascii(path), ascii(describe(path, status, names)))
    if stat.S_ISDIR(status.st_mode):
        for name in sorted(os.listdir(path)):
            if name not in skipped:
                walk(os.path.join(path, name), skipped, names)
    if closed:
        os.chmod(path, status.st_mode)


os.chdir(sys.argv[1])
walk('.', sys.argv[2:], {})
