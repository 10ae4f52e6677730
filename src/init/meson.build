sources += files(
  'command.c', 'engine.c', 'session.c', 'standby.c',
)
