sources += files(
  'aws.c', 'disguise.c', 'source.c', 'values.c',
)
