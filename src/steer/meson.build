sources += files(
  'ask/keys.c', 'ask/question.c', 'ask/remembered.c', 'ask/ruling.c', 'ask/screen.c', 'builtin.c',
  'evidence.c', 'exec/file.c', 'exec/lineage.c', 'exec/refuse.c', 'exec/request.c', 'exec/tally.c',
  'explain.c', 'gate.c', 'hook/event.c', 'hook/failures.c', 'hook/hook.c', 'invocation.c',
  'programs.c', 'read_only.c', 'review.c', 'rules.c', 'shell/grammar.c', 'shell/launchers.c',
  'shell/parser.c', 'shell/words.c', 'verdict.c', 'word.c',
)
