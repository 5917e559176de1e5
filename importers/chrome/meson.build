core_sources += files(
  'catalog.c',
  'events.c',
  'find_runs.c',
  'samples.c',
  'sorter.c',
  'timeline.c',
  'trace.c',
  'typical_run.c',
)
