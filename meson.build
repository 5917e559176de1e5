project(
  'exectime',
  'c',
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCL_TARGET_OPENCL_VERSION=300',
  '-DXT_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-fno-plt',
    '-fno-semantic-interposition',
  ),
  language: 'c',
)

public_includes = include_directories('libprofiler/include')
internal_includes = [public_includes, include_directories('.')]

cc.has_header('uthash.h', required: true)
threads = dependency('threads')
libm = cc.find_library('m')
json_c = dependency('json-c', version: '>=0.15', include_type: 'system', static: get_option('wheel'))
sqlite = dependency('sqlite3', version: '>=3.37', required: get_option('sqlite'), static: get_option('wheel'))
zlib = dependency('zlib', static: get_option('wheel'))

# The libraries and commands need only OpenCL's headers. The tests and exectime-run link the loader.
opencl_loader = dependency('OpenCL', required: get_option('opencl').disabled() ? get_option('opencl') : false)
opencl = opencl_loader
if not opencl.found() and get_option('opencl').allowed() and cc.has_header('CL/cl_icd.h', required: get_option('opencl'))
  opencl = declare_dependency()
endif

# Each part adds to these.
core_sources = []
command_sources = []
command_dependencies = []
core_dependencies = [threads, libm, json_c, sqlite, zlib]

subdir('libprofiler')
subdir('backends/common')
subdir('backends/cpu')
subdir('store')
subdir('importers')
subdir('analysis')
subdir('analysis/predict')
subdir('observer')
subdir('scheduler')

# The tools and tests link this one, to reach what the public library hides.
core_internal = static_library(
  'exectime-internal',
  core_sources,
  include_directories: internal_includes,
  dependencies: core_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core_internal_dep = declare_dependency(
  link_with: core_internal,
  include_directories: internal_includes,
  dependencies: core_dependencies,
)

version_script = meson.current_source_dir() / 'libprofiler/exports.map'

libexectime = library(
  'exectime',
  objects: core_internal.extract_all_objects(recursive: false),
  dependencies: core_dependencies,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)
exectime_dep = declare_dependency(link_with: libexectime, include_directories: public_includes)
meson.override_dependency('exectime', exectime_dep)

if opencl.found()
  subdir('backends/opencl')
endif

subdir('backends/cuda')

subdir('examples/run')
subdir('tools')
subdir('integrations/ggml')
subdir('integrations/python')
subdir('tools/man')
subdir('packaging')

check = dependency('check', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if check.found()
  subdir('tests')
endif
