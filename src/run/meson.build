sources += files(
  'agent.c', 'agent_login.c', 'ask.c', 'ask_approver.c', 'ask_control.c', 'ask_prompt.c',
  'ask_standing.c', 'cell.c', 'changes.c', 'changes_offer.c', 'credentials.c', 'credentials_git.c',
  'credentials_hidden.c', 'credentials_secrets.c', 'credentials_sources.c', 'door.c', 'grants.c',
  'grants_door.c', 'grants_read.c', 'home.c', 'job.c', 'limits.c', 'limits_census.c',
  'limits_cgroup.c', 'links.c', 'network.c', 'network_authority.c', 'network_calls.c',
  'network_doctor.c', 'network_ports.c', 'network_process.c', 'network_resolve.c',
  'network_trust.c', 'paste.c', 'presets.c', 'publish.c', 'recording.c', 'remote.c', 'serve.c',
  'sign.c', 'signals.c', 'steer.c', 'steer_door.c', 'supervisor.c', 'terminal.c', 'terminal_loan.c',
  'workspace.c', 'workspace_broker.c', 'workspace_held.c',
)
