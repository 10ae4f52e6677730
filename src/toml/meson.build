# The only C++ in riegel: toml++, compiled in, because its shared library lacks TOML 1.1.
add_languages('cpp', native: false)
toml_filter = custom_target(
  output: 'sandbox_bpf.h', capture: true,
  command: executable(
    'toml-sandbox-gen', 'sandbox_gen.c', include_directories: includes, native: true,
    dependencies: dependency('libseccomp', native: true),
  ),
)
# The top folder makes the program, so that it lies beside riegel in the build folder.
toml_program = {
  'sources': [files('main.cpp'), toml_filter],
  'dependencies': dependency('tomlplusplus').partial_dependency(includes: true),
  'cpp_args': ['-fstack-protector-strong', '-D_GLIBCXX_ASSERTIONS', '-g0'],
  'link_args': '-Wl,-z,relro,-z,now,-z,noexecstack',
  'override_options': ['cpp_std=c++17', 'b_sanitize=none'],
}
