sources += files(
  'filter.c', 'json.c', 'judge.c', 'pins.c', 'relay.c', 'rules.c',
)
