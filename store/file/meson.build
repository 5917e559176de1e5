core_sources += files(
  'forget.c',
  'load.c',
  'open.c',
  'save.c',
)
subdir('format')
subdir('json')
subdir('sqlite')
