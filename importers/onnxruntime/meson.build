core_sources += files(
  'event.c',
  'fit.c',
  'keys.c',
  'matcher.c',
  'nesting.c',
  'profile.c',
  'providers.c',
  'runs.c',
)
