core_sources += files('key_text.c', 'output.c', 'sums.c', 'typical.c', 'workloads.c')
