core_sources += files('key_text.c', 'layer_metrics.c', 'layer_rows.c', 'op_kinds.c', 'output.c', 'sums.c', 'typical.c', 'undisturbed.c', 'workloads.c')
