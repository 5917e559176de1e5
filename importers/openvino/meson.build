core_sources += files('graph.c', 'report.c')
