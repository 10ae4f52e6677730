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
if meson.is_cross_build()
  # For the generators of seccomp filters, which run on the build machine: see src/base/bpfgen.h.
  add_project_arguments(
    '-DBPFGEN_TARGET="@0@"'.format(host_machine.cpu_family()), language: 'c', native: true,
  )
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
subdir('packaging')
subdir('man')

includes = include_directories('.', 'src')
libraries = [
  dependency('jansson'), dependency('libmd'), dependency('libevent_core'),
  dependency('libevent_openssl'), dependency('openssl', version: '>= 3'),
  dependency('libnghttp2'), dependency('zlib'), dependency('libzstd'), dependency('threads'),
]

headers = []
foreach library : libraries
  headers += library.partial_dependency(compile_args: true, includes: true)
endforeach

sources = []
foreach folder : [
  'agent', 'approver', 'base', 'cell', 'changes', 'cli', 'credential', 'gateway', 'git', 'guest',
  'init', 'mcp', 'pod', 'policy', 'preset', 'record', 'report', 'run', 'steer', 'tier', 'trap', 'vendor',
  'verify', 'vm', 'workspace',
]
  subdir('src' / folder)
endforeach
subdir('presets')
embedded = custom_target(
  output: 'embedded.c', capture: true, command: [find_program('build-aux/embed'), presets],
)

# Seccomp filters are compiled here, not at launch.
generated = []
foreach name, source : {'filter': 'src/cell/filter_gen.c', 'sandbox': 'src/gateway/sandbox_gen.c'}
  generator = executable(
    name + '-gen', source, include_directories: includes, native: true, c_args: '-D_GNU_SOURCE',
    dependencies: dependency('libseccomp', native: true),
  )
  generated += custom_target(output: name + '_bpf.h', command: generator, capture: true)
endforeach

test_hooks = []
if get_option('tests') and get_option('b_sanitize') != 'none'
  test_hooks = static_library('hooks', 'tests/sanitizer.c', include_directories: includes, pic: true)
endif

# One archive: each program takes from it, and links against, only what it uses.
archive = static_library(
  'riegel', embedded, generated, sources,
  include_directories: includes, dependencies: headers, pic: true,
)
core = declare_dependency(
  link_with: archive, link_whole: test_hooks, include_directories: includes, dependencies: libraries,
)

# All are made in this folder: riegel looks for its parts beside itself before it is installed.
programs = [executable('riegel', 'src/cli/main.c', dependencies: core, install: true)]
foreach name, folder : {
  'riegel-cell': 'init',
  'riegel-gateway': 'gateway',
  'riegel-approver': 'approver',
  'riegel-probe': 'verify/prober',
  'riegel-vm': 'vm',
}
  programs += executable(
    name, 'src' / folder / 'main.c', dependencies: core, install: true, install_dir: libexecdir,
  )
endforeach

# What runs in an image or a guest can count on no library there. Sanitizers cannot be linked so.
if not get_option('fuzz')
  plain = ['b_sanitize=none']
  static_core = archive
  if get_option('b_sanitize') != 'none'
    static_core = static_library(
      'riegel-plain', embedded, generated, sources, include_directories: includes,
      dependencies: headers, pic: true, override_options: plain,
    )
  endif
  static_libraries = [
    dependency('jansson', static: true), dependency('libmd', static: true),
    dependency('libevent_core', static: true), dependency('threads'),
  ]
  foreach name, folder : {
    'riegel-entry': 'entry',
    'riegel-guest': 'guest',
    'riegel-pod': 'pod',
    'riegel-static': 'cli',
    'riegel-probe-static': 'verify/prober',
  }
    programs += executable(
      name, 'src' / folder / 'main.c', include_directories: includes, link_with: static_core,
      dependencies: static_libraries, link_args: '-static-pie',
      override_options: plain, install: true, install_dir: libexecdir,
    )
  endforeach
endif
subdir('src/toml')
programs += executable('riegel-toml', kwargs: toml_program, install: true, install_dir: libexecdir)
subdir('src/preload')
alias_target('programs', programs, preload, pages)

subdir('tests')
if get_option('tests')
  foreach name : unit_tests
    executable(
      'unit-' + name, 'tests/unit' / name + '.c', generated,
      dependencies: [core, dependency('cmocka')], c_args: '-Wno-conversion',
    )
  endforeach
  foreach name : test_tools
    executable(
      'tool-' + name, 'tests/tools' / name + '.c', dependencies: core, c_args: '-Wno-conversion',
    )
  endforeach
endif
if get_option('fuzz')
  foreach name : fuzz_targets
    executable(
      'fuzz-' + name, 'tests/fuzz' / name + '.c', dependencies: core,
      c_args: ['-Wno-conversion', '-Wno-missing-prototypes'], link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif
