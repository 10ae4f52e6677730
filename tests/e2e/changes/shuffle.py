"""Applies random file operations below the current folder: shuffle.py SEED COUNT [no-links]

With a COUNT of 0 it goes on for ever. Few names are used, so that operations often collide.
"""
import ctypes
import itertools
import os
import random
import shutil
import sys

NAMES = ['a', 'b', 'c d', 'e\n', '\udcff\x1b[1m']
dice = random.Random(sys.argv[1])
libc = ctypes.CDLL(None)
kept_open = []


def name():
    return os.path.join(*dice.choices(NAMES, k=dice.choice([1, 1, 2, 2, 2, 3, 3])))


def open_file(flags):
    return os.open(name(), flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644)


def write(flags):
    fd = open_file(os.O_WRONLY | flags)
    try:
        os.write(fd, b'%d\n' % dice.randrange(10 ** dice.randint(1, 6)))
    finally:
        os.close(fd)


def write_unnoticed():
    """Changes the content, and neither the size nor the time."""
    fd = open_file(os.O_WRONLY)
    try:
        before = os.fstat(fd)
        os.write(fd, b'x'[:before.st_size])
        os.utime(fd, ns=(before.st_atime_ns, before.st_mtime_ns))
    finally:
        os.close(fd)


def keep_open():
    if len(kept_open) > 8:
        os.close(kept_open.pop(0))
    kept_open.append(open_file(os.O_WRONLY | os.O_APPEND))


OPERATIONS = [
    (8, lambda: write(os.O_CREAT | os.O_TRUNC)),
    (3, lambda: write(os.O_APPEND)),
    (2, write_unnoticed),
    (2, keep_open),
    (2, lambda: kept_open and os.write(dice.choice(kept_open), b'late\n')),
    (10, lambda: os.mkdir(name())),
    (3, lambda: os.unlink(name())),
    (2, lambda: os.rmdir(name())),
    (0.5, lambda: shutil.rmtree(name())),
    (10, lambda: os.rename(name(), name())),
    (3, lambda: libc.renameat2(-100, os.fsencode(name()), -100, os.fsencode(name()), 2)),
    (1, lambda: os.symlink(dice.choice(NAMES), name())),
    (0.3, lambda: os.mkfifo(name())),
    (1, lambda: os.truncate(name(), dice.randrange(4))),
    (2, lambda: os.chmod(name(), dice.choice([0, 0o200, 0o555, 0o700, 0o755, 0o755, 0o777]))),
    (1, lambda: os.utime(name(), (5, dice.randrange(10 ** 9)), follow_symlinks=False)),
    (1, lambda: os.setxattr(name(), 'user.note', b'%d' % dice.randrange(9))),
    (0 if 'no-links' in sys.argv else 2, lambda: os.link(name(), name(), follow_symlinks=False)),
]

weights, actions = zip(*OPERATIONS)
count = int(sys.argv[2])
for _ in range(count) if count else itertools.count():
    try:
        dice.choices(actions, weights)[0]()
    except OSError:
        pass
