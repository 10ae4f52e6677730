presets = files(
  'agents/claude.json', 'agents/codex.json', 'agents/copilot.json', 'agents/note.md',
  'cell/environment.txt', 'cell/git-settings.txt', 'cell/image-environment.txt',
  'cell/toolchain-secrets.txt',
  'changes/build-scripts.json', 'habits/solo.json', 'habits/team.json',
  'names/credential-files.txt', 'names/git-keys.txt', 'names/model-hosts.txt',
  'names/protected.json', 'network/bedrock.json', 'network/cargo.json', 'network/github-pr.json',
  'network/github-read.json', 'network/gitlab-read.json', 'network/go.json', 'network/maven.json',
  'network/npm.json', 'network/pypi.json', 'report/limits.html', 'report/style.css',
  'schema/values.json', 'verify/agents.json', 'verify/credentials.txt', 'verify/decoys.json',
)
