core_sources += files('compare.c', 'pairing.c')
