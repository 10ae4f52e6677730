sources += files(
  'child.c', 'console.c', 'dialler.c', 'gvisor.c', 'keyboard.c',
  'init.c', 'inlet.c', 'intake.c', 'mux.c', 'outlet.c',
  'relay.c', 'sockets.c', 'start.c',
)
sources += files('boot.c', 'boot_clock.c', 'boot_tree.c', 'gatekeeper.c')
