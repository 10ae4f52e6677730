sources += files(
  'agent/model.c', 'agent/servers.c', 'agent/session.c', 'agent/story.c', 'agent/test.c',
  'agent/wire.c', 'arena.c', 'cause.c', 'decoys.c', 'launch.c', 'moved.c', 'output.c',
  'prober/process.c', 'prober/read.c', 'prober/send.c', 'prober/write.c', 'probes.c', 'processes.c', 'real.c',
  'result.c', 'scene.c', 'trial.c', 'trial_examine.c', 'trial_stage.c', 'verify.c',
)
