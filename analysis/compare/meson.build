core_sources += files(
  'compare.c',
  'diff.c',
  'diff_json.c',
  'diff_table.c',
  'latency.c',
  'layer_changes.c',
  'noise.c',
  'pairing.c',
  'runs.c',
  'workload_pairs.c',
)
