core_sources += files(
  'backend.c',
  'graph.c',
  'names.c',
  'op.c',
  'shape.c',
)
