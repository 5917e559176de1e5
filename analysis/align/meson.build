core_sources += files('modules.c', 'side_by_side.c', 'write.c')
