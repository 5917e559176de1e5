command_sources += files(
  'diff.c',
  'doctor.c',
  'dump.c',
  'explain.c',
  'forget.c',
  'import.c',
  'main.c',
  'predict.c',
  'query.c',
  'report.c',
  '../cli/model.c',
  '../cli/python.c',
)
dump_sources = files('dump.c', 'dump_main.c')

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
python_places = get_option('wheel') ? '"../..",' : '"@0@","../integrations/python",'.format(python_way)
if get_option('b_sanitize') != 'none'
  python_places = '' # Python cannot load a library that was built with a sanitizer.
endif

# `predict` and `plan` must know a runtime's backends even where there is no Python.
runtime_backends = run_command(
  build_python,
  '-c', '''import re, sys
for line in re.findall(r'name="(.*?)".*?backends="(.*?)"', open(sys.argv[1]).read(), re.S):
    print('{"%s=","%s"},' % line, end="")''',
  files('../../integrations/python/exectime/runtimes/__init__.py'),
  check: true,
).stdout()

command_dependencies += declare_dependency(
  compile_args: ['-DXT_PYTHON_PLACES=' + python_places, '-DXT_RUNTIMES=' + runtime_backends]
  + (have_onnx ? ['-DXT_HAVE_ONNX'] : []),
)
