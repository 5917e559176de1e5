command_sources += files('diff.c', 'doctor.c', 'forget.c', 'import.c', 'main.c', 'query.c', 'report.c')
dump_sources = files('dump.c')
