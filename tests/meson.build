unit_tests = [
  'agent', 'ask', 'base', 'changes', 'escapes', 'filter', 'gateway', 'git_gate', 'handover',
  'engine',
  'guest',
  'kube_review', 'parcel',
  'inspect_messages', 'inspect_secrets', 'mcp', 'names', 'policy_layers', 'policy_net',
  'policy_paths', 'policy_text', 'record', 'steer', 'toml', 'vendor', 'vm',
]
test_tools = [
  'fault', 'file_ops', 'git_read', 'policy-scale', 'race', 'shell-commands',
]
fuzz_targets = [
  'agent_settings', 'ask', 'client_hello', 'compressed_body', 'credential_text', 'dns', 'dotenv',
  'escapes', 'event_stream', 'gateway', 'git_gate', 'git_index', 'git_push', 'graphql', 'handover',
  'guest',
  'parcel',
  'hook', 'http1', 'journal', 'key_header', 'mcp', 'model_request', 'names', 'packed-refs', 'pem',
  'policy', 'policy_edit', 'policy_pattern', 'policy_url', 'reftable', 'secret_matcher', 'shell', 'websocket',
  'codex_rules', 'compose', 'decoys',
]
