core_sources += files('key_text.c', 'output.c', 'sums.c', 'workloads.c')
