core_sources += files(
  'folded.c',
  'layer_table.c',
  'list.c',
  'op_rows.c',
  'op_table.c',
  'prometheus.c',
  'records.c',
  'tables.c',
)
