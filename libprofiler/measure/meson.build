core_sources += files(
  'compare.c',
  'loop.c',
  'measurement.c',
  'race.c',
  'ratio.c',
  'standing.c',
  'steady_timer.c',
  'stopwatch.c',
)
