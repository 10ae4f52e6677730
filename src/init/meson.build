sources += files(
  'command.c', 'session.c',
)
