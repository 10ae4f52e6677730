sources += files(
  'config.c', 'gate.c', 'index.c', 'layout.c',
)
