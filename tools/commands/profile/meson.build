command_sources += files('profile.c', '../../cli/model.c', '../../cli/python.c')

build_python = find_program('python3', native: true)
python_install_folder = get_option('prefix') / get_option('libdir') / 'exectime/python'
python_way = run_command(
  build_python,
  '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
  python_install_folder,
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()

# From the program to the package: in a wheel, or else installed and in the build folder.
python_places = get_option('wheel') ? '"../.."' : '"@0@","../integrations/python"'.format(python_way)
command_dependencies += declare_dependency(compile_args: '-DXT_PYTHON_PLACES=' + python_places)
