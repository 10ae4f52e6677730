sources += files(
  'https.c', 'judge.c',
)
