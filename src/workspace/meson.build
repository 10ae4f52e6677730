sources += files(
  'broker.c', 'broker/attributes.c', 'broker/authors.c', 'broker/calls.c', 'broker/carry.c',
  'broker/change.c', 'broker/content.c', 'broker/create.c', 'broker/folder.c', 'broker/host.c',
  'broker/open.c', 'broker/place.c', 'broker/remove.c', 'broker/rename.c', 'dotenv.c', 'held.c',
  'held_live.c', 'held_store.c',
  'hidden.c', 'hidden_memory.c', 'journal.c', 'journal_copy.c', 'journal_ends.c',
  'journal_entry.c', 'journal_log.c',
  'journal_refs.c', 'listing.c', 'names.c', 'names_git.c', 'names_list.c', 'survey.c', 'turns.c',
)
