sources += files(
  'activity.c', 'html.c', 'report.c', 'report_policy.c',
)
