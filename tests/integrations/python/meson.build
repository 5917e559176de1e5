# Python cannot load a library that was built with a sanitizer.
if not is_variable('python_package') or get_option('b_sanitize') != 'none'
  subdir_done()
endif

# `tools/setup tests` makes the first. Without it, the tests that need a runtime are skipped.
package_python = find_program(
  meson.project_source_root() / 'build-tools/onnxruntime/bin/python',
  '/usr/bin/python3',
  'python3',
)

# Each folder adds its files to this, by the name of the test.
package_tests = {'python-binding': files('test_binding.py'), 'readme': files('test_readme.py')}
subdir('profile')
subdir('server')
subdir('compare')
subdir('runtimes')
subdir('tune')
subdir('plan')

foreach name, file : package_tests
  script_tests += {
    name: {
      'file': file,
      'python': package_python,
      'depends': [python_package, programs['exectime'], programs['exectime-dump']],
      'env': {
        'PYTHONPATH': meson.project_build_root() / 'integrations/python:' + meson.current_source_dir(),
        'EXECTIME_PYTHON': package_python.full_path(),
      },
      'timeout': 300,
    },
  }
endforeach
