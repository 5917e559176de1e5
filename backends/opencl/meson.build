# Nothing here links libOpenCL: a vendor's may stand in its place, or there may be none.
opencl_headers = opencl.partial_dependency(compile_args: true, includes: true)
opencl_needs = [opencl_headers, threads, dependency('dl')]

# The module of `exectime record` has its own copy of these.
opencl_hook_sources = files('dispatch.c', 'event.c', 'hook.c', 'library.c', 'wrapper.c')
opencl_backend_sources = opencl_hook_sources + event_timer_sources + files('loader_hook.c', 'opencl_backend.c', 'timer.c')

subdir('record')

opencl_internal = static_library(
  'exectime-opencl-internal',
  opencl_backend_sources,
  'devices.c',
  include_directories: internal_includes,
  dependencies: opencl_needs,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
opencl_tools_dep = declare_dependency(
  link_with: [opencl_internal, core_internal],
  dependencies: [opencl_needs, core_internal_dep],
)
opencl_internal_dep = declare_dependency(dependencies: [opencl_tools_dep, opencl])

# Drivers keep pointers to the hook, so the library must never be unloaded.
libexectime_opencl = library(
  'exectime-opencl',
  '../../libprofiler/model/names.c',
  objects: opencl_internal.extract_objects(opencl_backend_sources),
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
  link_with: libexectime,
  dependencies: opencl_needs,
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete'],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
exectime_opencl_direct_dep = declare_dependency(link_with: libexectime_opencl, dependencies: exectime_dep)
exectime_opencl_dep = declare_dependency(dependencies: [exectime_opencl_direct_dep, opencl])
meson.override_dependency('exectime-opencl-direct', exectime_opencl_direct_dep)
meson.override_dependency('exectime-opencl', exectime_opencl_dep)
