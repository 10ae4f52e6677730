sources += files(
  'address.c', 'copy.c', 'edit.c', 'glob.c', 'grant.c', 'keys.c', 'load/layers.c', 'load/lint.c',
  'load/settle.c', 'load/sources.c', 'load/trust.c', 'merge.c', 'net.c', 'net_explain.c',
  'net_index.c', 'net_match.c', 'pack.c', 'paths.c', 'policy.c', 'read.c', 'read_credential.c',
  'read_net.c', 'read_numbers.c', 'read_patterns.c', 'show.c', 'sieve.c', 'source.c', 'url.c',
)
