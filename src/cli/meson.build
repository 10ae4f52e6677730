sources += files(
  'checkup_gitleaks.c', 'checkup_history.c', 'cmd_apply.c', 'cmd_approve.c', 'cmd_ask.c',
  'cmd_checkup.c', 'cmd_diff.c', 'cmd_doctor.c', 'cmd_explain.c', 'cmd_gc.c', 'cmd_grant.c',
  'cmd_home.c', 'cmd_hook.c', 'cmd_init.c', 'cmd_log.c', 'cmd_mcp.c', 'cmd_policy.c',
  'cmd_report.c', 'cmd_run.c', 'cmd_runs.c', 'cmd_shim.c', 'cmd_show.c', 'cmd_stop.c', 'cmd_undo.c',
  'cmd_verify.c', 'cmd_why.c', 'command.c', 'ecosystems.c', 'explain_net.c', 'explain_path.c',
  'first_launch.c', 'image_offer.c',
  'init_compose.c', 'init_text.c', 'options.c', 'pager.c', 'policy_export.c',
  'policy_import.c', 'policy_print.c', 'records.c', 'schema.c', 'shims.c', 'stand_in_open.c',
  'stand_in_sign.c', 'complete.c',
)
