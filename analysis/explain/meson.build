core_sources += files('evidence.c', 'explain.c', 'findings.c', 'rules.c')
