# Loaded into every dynamic program of a live cell. It names no library and no symbol version, so
# that it fits whichever glibc a program brings, and it has few segments, so that it loads quickly.
preload = shared_module(
  'riegel-shim', 'shim.c', 'shim_stdio.c', name_prefix: '', include_directories: includes,
  c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-stack-protector', '-fno-builtin',
           '-fno-sanitize=all'],
  link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,noseparate-code'],
  gnu_symbol_visibility: 'hidden', install: true, install_dir: libexecdir,
)
