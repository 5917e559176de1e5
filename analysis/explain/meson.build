core_sources += files('blame.c', 'evidence.c', 'explain.c', 'findings.c', 'rules.c')
