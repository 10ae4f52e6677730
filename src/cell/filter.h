/* What a seccomp allow list hands to the first process: the bits of an index into allow_lists. */
#pragma once

enum { TRAP_FILES = 1, TRAP_EXEC = 2, TRAP_LISTEN = 4, TRAP_CHOICES = 8 };
