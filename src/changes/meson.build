sources += files(
  'apply_git.c', 'apply_held.c', 'apply_staged.c', 'commits.c', 'diff_batch.c', 'diff_files.c',
  'diff_ignore.c', 'diff_print.c', 'edit.c', 'edit_git.c', 'git_index.c', 'git_paths.c',
  'guard.c', 'host_git.c', 'merge.c', 'outcome.c', 'prune.c', 'ref_reader.c', 'replay.c', 'seal.c', 'seal_staged.c',
  'seal_tables.c', 'selection.c', 'set.c',
  'subject.c', 'summary.c', 'summary_text.c', 'tree.c', 'undo.c', 'undo_git.c', 'undo_plan.c',
)
