pages = []
scdoc = find_program('scdoc', native: true, required: false)
if not scdoc.found()
  warning('scdoc is missing, so the manual pages are not built')
  subdir_done()
endif

foreach page, section : {'riegel': '1', 'riegel-policy': '5'}
  pages += custom_target(
    input: '@0@.@1@.scd'.format(page, section), output: '@BASENAME@', command: scdoc,
    feed: true, capture: true, install: true, install_dir: get_option('mandir') / 'man' + section,
  )
endforeach
