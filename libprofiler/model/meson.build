core_sources += files(
  'backend.c',
  'graph.c',
  'names.c',
  'op.c',
  'processor_name.c',
  'settings.c',
  'shape.c',
)
