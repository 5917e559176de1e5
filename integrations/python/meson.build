# ctypes needs a shared library.
if get_option('default_library') == 'static'
  subdir_done()
endif

package_parts = [
  '--copy', '.', meson.current_source_dir() / 'exectime',
  '--copy', 'torch', meson.project_source_root() / 'integrations/pytorch/exectime_torch',
  '--copy', 'include/exectime', meson.project_source_root() / 'libprofiler/include/exectime',
  '--copy', 'lib', libexectime, get_variable('libexectime_cuda', []),
]

package_folder = python_install_folder
if get_option('wheel')
  package_folder = import('python').find_installation(pure: false).get_install_dir()
  package_parts += [
    '--copy', 'bin', programs['exectime'], programs['exectime-dump'],
    '--copy', 'bin/record', record_module_targets,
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
  build_always_stale: true,
)

install_subdir(
  staged_package,
  install_dir: package_folder,
  install_tag: 'python-runtime',
  exclude_directories: ['__pycache__', 'commands/__pycache__', 'runtimes/__pycache__', 'onnxruntime/__pycache__', 'torch/__pycache__']
  + (get_option('wheel') ? [] : ['lib']),
)
