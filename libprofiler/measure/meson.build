core_sources += files('loop.c', 'measurement.c', 'steady_timer.c', 'stopwatch.c')
