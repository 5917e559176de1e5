cuda_folders = get_option('cupti_include')
if cuda_folders.length() == 0 and get_option('cuda').allowed() and not meson.is_cross_build()
  # In a wheel's build, this is the Python that has NVIDIA's wheels.
  finder = import('python').find_installation(required: false)
  if finder.found()
    found = run_command(finder, files('find_headers.py'), check: true).stdout().strip()
    cuda_folders = found == '' ? [] : found.split('\n')
  endif
endif
cuda_args = []
foreach folder : cuda_folders
  # After the system's folders, since a toolkit has OpenCL headers of its own.
  cuda_args += '-idirafter' + folder
endforeach

have_cuda = get_option('cuda').require(
  cc.has_header_symbol('cupti_activity.h', 'CUpti_ActivityKernel9', args: cuda_args)
  and cc.has_header('nvtx3/nvToolsExt.h', args: cuda_args),
  error_message: 'the headers of CUDA 12 or 13, CUPTI and NVTX were not found: set cupti_include',
).allowed()
if not have_cuda
  subdir_done()
endif

cuda_headers = declare_dependency(compile_args: cuda_args, dependencies: [threads, dependency('dl')])
cupti_sources = files('activity.c', 'attachment.c', 'kernel_name.c', 'libraries.c')

# CUPTI keeps pointers into the library, so it must never be unloaded.
libexectime_cuda = library(
  'exectime-cuda',
  cupti_sources,
  event_timer_sources,
  'cuda_backend.c',
  'listener.c',
  'timer.c',
  '../../libprofiler/model/names.c',
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
  link_with: libexectime,
  dependencies: cuda_headers,
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete'],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
  build_rpath: '$ORIGIN',
)
exectime_cuda_dep = declare_dependency(link_with: libexectime_cuda, dependencies: exectime_dep)
meson.override_dependency('exectime-cuda', exectime_cuda_dep)

record_modules += {
  'exectime-record-cuda': {
    'sources': cupti_sources
    + files('record/commands.c', 'record/module.c', 'record/nvtx.c', 'record/queue.c', 'record/ranges.c'),
    'dependencies': [cuda_headers],
    'variables': ['CUDA_INJECTION64_PATH', 'NVTX_INJECTION64_PATH'],
    'silence': 'no process started CUDA',
  },
}
