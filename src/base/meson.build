sources += files(
  'alloc.c', 'base64.c', 'buf.c', 'channel.c', 'digest.c', 'door.c', 'doubt.c', 'embedded_words.c', 'error.c',
  'fs.c', 'idmap.c',
  'jsonc.c', 'landlock.c', 'map.c', 'path.c', 'places.c', 'random.c', 'signals.c',
  'spawn.c', 'strv.c',
  'suggest.c', 'taint.c', 'text.c', 'toml.c',
)
