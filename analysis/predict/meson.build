core_sources += files('backend.c', 'latency.c', 'parts.c', 'prediction.c')
core_sources += files('write.c')
