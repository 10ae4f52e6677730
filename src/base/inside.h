/* Where riegel's own files are inside a cell. The folder is read-only there. */
#pragma once

#define INSIDE_DIR "/run/riegel"
#define INSIDE_PROGRAM INSIDE_DIR "/bin/riegel"
#define INSIDE_DOOR INSIDE_DIR "/door"
