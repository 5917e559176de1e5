core_sources += files(
  'forget.c',
  'json_kind.c',
  'load.c',
  'open.c',
  'save.c',
  'target.c',
)
subdir('format')
subdir('json')
subdir('onert')
subdir('sqlite')
