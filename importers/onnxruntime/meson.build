core_sources += files(
  'event.c',
  'fit.c',
  'kernels.c',
  'keys.c',
  'matcher.c',
  'pairing.c',
  'profile.c',
)
