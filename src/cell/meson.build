sources += files(
  'confine.c', 'connect.c', 'connect_inet.c', 'connect_unix.c', 'diagnose.c',
  'engine.c', 'preload.c',
  'environment.c',
  'escapes.c', 'etc.c', 'etc_private.c', 'execute.c', 'features.c',
  'git_settings.c', 'launch.c', 'listeners.c',
  'loopback.c', 'mount_api.c', 'nesting.c', 'pasted.c', 'plan.c', 'private_home.c', 'privileges.c', 'probe.c',
  'remount.c', 'root.c', 'root_kernel.c', 'root_layer.c', 'signable.c', 'target.c', 'toolchains.c',
  'trail.c', 'unix_diag.c', 'view.c',
  'container.c', 'entry.c', 'first.c', 'image.c', 'image_programs.c',
)
