if not is_variable('python_package')
  subdir_done()
endif

# `tools/setup tests` makes the first. Without it, the tests that need ONNX Runtime are skipped.
package_python = find_program(
  meson.project_source_root() / 'build-tools/onnxruntime/bin/python',
  '/usr/bin/python3',
  'python3',
)
# Python cannot load a library that was built with a sanitizer.
if get_option('b_sanitize') == 'none'
  foreach name : ['binding', 'profile', 'shapes']
    script_tests += {
      'python-' + name: {
        'file': files('test_@0@.py'.format(name)),
        'python': package_python,
        'depends': [python_package, programs['exectime'], programs['exectime-dump']],
        'env': {
          'PYTHONPATH': meson.project_build_root() / 'integrations/python',
          'EXECTIME_PYTHON': package_python.full_path(),
        },
        'timeout': 300,
      },
    }
  endforeach
endif
