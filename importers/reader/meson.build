core_sources += files(
  'json_kind.c',
  'naming.c',
  'reader.c',
)
