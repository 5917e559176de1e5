# ctypes needs a shared library.
if get_option('default_library') == 'static'
  subdir_done()
endif

package_parts = [
  '--into', '.', files(
    'exectime/__init__.py',
    'exectime/_native.py',
    'exectime/_programs.py',
    'exectime/_tasks.py',
    'exectime/graph.py',
    'exectime/measuring.py',
    'exectime/op.py',
    'exectime/planning.py',
    'exectime/profiler.py',
    'exectime/py.typed',
    'exectime/store.py',
  ),
  '--into', 'onnxruntime', files(
    'exectime/onnxruntime/__init__.py',
    'exectime/onnxruntime/inputs.py',
    'exectime/onnxruntime/optimized.py',
    'exectime/onnxruntime/profiling.py',
    'exectime/onnxruntime/runtime.py',
    'exectime/onnxruntime/session.py',
    'exectime/onnxruntime/shapes.py',
    'exectime/onnxruntime/twins.py',
  ),
  '--into', 'torch', get_variable('pytorch_package_files', []),
  '--into', 'include', meson.project_source_root() / 'libprofiler/include/exectime',
  '--into', 'lib', libexectime, get_variable('libexectime_cuda', []),
]

package_folder = python_install_folder
if get_option('wheel')
  package_folder = import('python').find_installation(pure: false).get_install_dir()
  package_parts += [
    '--into', 'bin', programs['exectime'], programs['exectime-dump'],
    '--into', 'bin/record', record_module_targets,
  ]
endif

staged_package = meson.current_build_dir() / 'exectime'
# install_subdir wants a folder that has something in it already.
run_command('install', '-D', '-m644', files('exectime/py.typed'), staged_package / 'py.typed', check: true)
python_package = custom_target(
  'python-package',
  output: 'staged',
  command: [build_python, files('stage.py'), '@OUTPUT@', staged_package, package_parts],
  build_by_default: true,
)

install_subdir(
  staged_package,
  install_dir: package_folder,
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__', 'onnxruntime/__pycache__', 'torch/__pycache__']
  + (get_option('wheel') ? [] : ['lib']),
)
