if not sqlite.found()
  core_sources += files('disabled.c')
  subdir_done()
endif

core_sources += files(
  'database.c',
  'descriptor.c',
  'fork_gate.c',
  'identify.c',
  'pairs.c',
  'read.c',
  'recover.c',
  'rows.c',
  'schema.c',
  'vfs.c',
  'wal_index.c',
  'workloads.c',
  'write.c',
  'writer.c',
)
