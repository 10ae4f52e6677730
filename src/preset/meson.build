sources += files(
  'cargo.c', 'draft.c', 'go.c', 'maven.c', 'npm.c', 'preset.c', 'pypi.c', 'remote.c', 'services.c',
  'settings.c',
)
