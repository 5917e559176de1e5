core_sources += files(
  'add_sample.c',
  'device_choice.c',
  'device_index.c',
  'device_list.c',
  'histogram.c',
  'key.c',
  'recent.c',
  'rows.c',
  'select.c',
  'shard.c',
  'stats.c',
  'store.c',
  'table.c',
  'workload.c',
)
subdir('estimate')
subdir('file')
