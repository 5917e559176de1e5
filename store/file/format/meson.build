core_sources += files(
  'contents.c',
  'sources.c',
)
