install_subdir(
  meson.project_source_root() / 'libprofiler/include/exectime',
  install_dir: get_option('includedir'),
  exclude_files: (opencl.found() ? [] : ['opencl.h']) + (have_cuda ? [] : ['cuda.h']),
)

pkgconfig = import('pkgconfig')
pkgconfig.generate(libexectime, description: 'Execution times of neural-network operations')
if opencl.found()
  pkgconfig.generate(
    libexectime_opencl,
    description: 'The OpenCL timer of exectime',
    libraries: [libexectime, opencl],
  )
  pkgconfig.generate(
    name: 'exectime-opencl-direct',
    description: 'The OpenCL timer of exectime, without a loader',
    libraries: ['-L${libdir}', '-lexectime-opencl'],
    requires: 'exectime',
  )
endif
if have_cuda
  pkgconfig.generate(libexectime_cuda, description: 'The CUDA timer of exectime', libraries: libexectime)
endif

cmake_folder = get_option('libdir') / 'cmake/exectime'
install_data('exectime-config.cmake', install_dir: cmake_folder)
configure_file(
  input: 'exectime-config-version.cmake.in',
  output: 'exectime-config-version.cmake',
  configuration: {'VERSION': meson.project_version()},
  install_dir: cmake_folder,
)
