sources += files(
  'catalog.c', 'event.c', 'events.c', 'record.c', 'sink.c', 'store.c', 'sync.c',
)
