core_sources += files('backend.c', 'parts.c', 'prediction.c', 'seen.c', 'write.c')
