if not sqlite.found()
  core_sources += files('disabled.c')
  subdir_done()
endif

core_sources += files(
  'database.c',
  'fork_gate.c',
  'pairs.c',
  'read.c',
  'recover.c',
  'rows.c',
  'schema.c',
  'workloads.c',
  'write.c',
  'writer.c',
)
