sources += files(
  'caller.c', 'resolve.c', 'trap.c',
)
