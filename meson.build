project(
  'riegel', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: [
    'c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true', 'b_asneeded=true',
  ],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-Wconversion', '-Wshadow', '-Wformat=2', '-Wvla', '-Wmissing-prototypes', '-Wstrict-prototypes',
  '-fstack-protector-strong', '-ffunction-sections', '-fdata-sections',
  cc.get_supported_arguments('-fstack-clash-protection', '-fcf-protection'),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
add_project_link_arguments(
  '-Wl,-z,relro,-z,now,-z,noexecstack', '-Wl,--gc-sections', language: 'c',
)

libexecdir = get_option('libexecdir') / 'riegel'
config = configuration_data()
config.set_quoted('RIEGEL_VERSION', meson.project_version())
config.set_quoted('BINDIR_TO_LIBEXECDIR', run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / libexecdir,
  check: true,
).stdout().strip())
configure_file(output: 'config.h', configuration: config)

configure_file(
  input: 'packaging/apparmor-profile.in', output: 'apparmor-profile', install_dir: libexecdir,
  configuration: {'PROGRAM': get_option('prefix') / get_option('bindir') / 'riegel'},
)

includes = include_directories('.', 'src')
libraries = [
  dependency('jansson'), dependency('libmd'), dependency('libevent_core'),
  dependency('libevent_openssl'), dependency('openssl', version: '>= 3'),
  dependency('libnghttp2'), dependency('zlib'), dependency('libzstd'), dependency('threads'),
]
sources = find_program('build-aux/sources')

# Seccomp filters are compiled here, not at launch: src/DIR/NAME_gen.c prints NAME_bpf.h.
generated = []
foreach source : ['src/cell/filter_gen.c', 'src/gateway/sandbox_gen.c']
  if fs.exists(source)
    name = fs.stem(source).split('_gen')[0]
    generator = executable(
      name + '-gen', source, include_directories: includes, native: true,
      c_args: '-D_GNU_SOURCE',
      dependencies: dependency('libseccomp', native: true),
    )
    generated += custom_target(output: name + '_bpf.h', command: generator, capture: true)
  endif
endforeach
embedded = custom_target(
  output: 'embedded.c', capture: true,
  command: [find_program('build-aux/embed'), files(
    run_command(sources, 'presets/*.*', 'presets/*/*.*', check: true).stdout().split())],
)

# One archive: each program takes from it, and links against, only what it uses.
core = declare_dependency(
  link_with: static_library(
    'riegel', embedded, generated,
    run_command(sources, 'src/*/*.c', 'src/*/*/*.c', check: true).stdout().split(),
    include_directories: includes, dependencies: libraries, pic: true,
  ),
  include_directories: includes, dependencies: libraries,
)

programs = [executable(
  'riegel', 'src/cli/main.c',
  run_command(sources, 'src/cli/cmd_verify.c', 'src/cli/cmd_init.c', 'src/cli/cmd_checkup.c', check: true).stdout().split(),
  dependencies: core, install: true,
)]
foreach name, main : {
  'riegel-cell': ['src/init/main.c'],
  'riegel-gateway': ['src/gateway/main.c'],
  'riegel-approver': ['src/approver/main.c'],
  'riegel-probe': ['src/verify/prober/main.c'],
}
  if fs.exists(main[0])
    programs += executable(name, main, dependencies: core, install: true, install_dir: libexecdir)
  endif
endforeach
if fs.exists('src/preload/meson.build')
  subdir('src/preload')
endif

subdir('src/toml')
programs += executable('riegel-toml', kwargs: toml_program, install: true, install_dir: libexecdir)

alias_target('programs', programs)

if get_option('tests')
  foreach source : run_command(sources, 'tests/unit/*.c', check: true).stdout().split()
    executable(
      'unit-' + fs.stem(source), source, generated, dependencies: [core, dependency('cmocka')],
      c_args: '-Wno-conversion',
    )
  endforeach
  foreach source : run_command(sources, 'tests/tools/*.c', check: true).stdout().split()
    executable('tool-' + fs.stem(source), source, dependencies: core, c_args: '-Wno-conversion')
  endforeach
endif
if get_option('fuzz')
  foreach source : run_command(sources, 'tests/fuzz/*.c', check: true).stdout().split()
    executable(
      'fuzz-' + fs.stem(source), source, dependencies: core,
      c_args: ['-Wno-conversion', '-Wno-missing-prototypes'], link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif
