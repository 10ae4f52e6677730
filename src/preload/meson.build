# Loaded into every dynamic program of a live cell, or of a gVisor guest. Each names no library and
# no symbol version, so that it fits whichever glibc a program brings, and has few segments, so that
# it loads quickly.
preload = []
foreach name, parts : {'riegel-shim': ['shim.c', 'shim_stdio.c'], 'riegel-gvisor': ['automount.c']}
  preload += shared_module(
    name, parts, name_prefix: '', include_directories: includes,
    c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS', '-fno-stack-protector', '-fno-builtin',
             '-fno-sanitize=all'],
    link_args: ['-nostdlib', '-fno-sanitize=all', '-Wl,-z,noseparate-code'],
    gnu_symbol_visibility: 'hidden', install: true, install_dir: libexecdir,
  )
endforeach
