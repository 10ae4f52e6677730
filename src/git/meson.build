sources += files(
  'config.c', 'gate.c', 'index.c', 'index_split.c', 'layout.c', 'ref_name.c', 'reftable.c',
)
