# The module of `exectime record` has its own copy of these.
opencl_hook_sources = files('dispatch.c', 'event.c', 'hook.c')
opencl_backend_sources = opencl_hook_sources + event_timer_sources + files('opencl_backend.c', 'timer.c')

subdir('record')

opencl_internal = static_library(
  'exectime-opencl-internal',
  opencl_backend_sources,
  'devices.c',
  include_directories: internal_includes,
  dependencies: [opencl, threads],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
opencl_internal_dep = declare_dependency(
  link_with: [opencl_internal, core_internal],
  dependencies: [opencl, core_internal_dep],
)

# Drivers keep pointers to the hook, so the library must never be unloaded.
libexectime_opencl = library(
  'exectime-opencl',
  '../../libprofiler/model/names.c',
  objects: opencl_internal.extract_objects(opencl_backend_sources),
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
  link_with: libexectime,
  dependencies: [opencl, threads],
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete'],
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
exectime_opencl_dep = declare_dependency(
  link_with: libexectime_opencl,
  dependencies: [exectime_dep, opencl],
)
meson.override_dependency('exectime-opencl', exectime_opencl_dep)
