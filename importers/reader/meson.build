core_sources += files(
  'json_kind.c',
  'reader.c',
)
