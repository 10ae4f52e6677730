sources += files(
  'agent.c', 'claude.c', 'codex.c', 'copilot.c', 'copilot_cache.c', 'copy.c', 'document.c',
  'grants.c', 'history.c', 'home.c', 'login.c', 'login_formats.c', 'mcp.c', 'secrets.c', 'setup.c',
  'userfile.c',
)
