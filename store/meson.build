core_sources += files(
  'add_sample.c',
  'device_choice.c',
  'device_index.c',
  'key.c',
  'rows.c',
  'shard.c',
  'stats.c',
  'store.c',
  'table.c',
)
subdir('estimate')
subdir('file')
