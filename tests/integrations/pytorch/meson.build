check_tests += {'pytorch-keys': {'sources': files('keys_test.c')}}

# Python itself has no sanitizer's runtime.
if is_variable('python_package') and get_option('b_sanitize') == 'none'
  script_tests += {
    'pytorch-live': {
      'file': files('test_live.py'),
      'python': find_program('./python'),
      'depends': [python_package, get_variable('fake_cuda', [])],
      'env': {
        'FAKE_CUDA_PATH': have_cuda ? fake_cuda.full_path() : '',
        'PYTHONPATH': meson.project_build_root() / 'integrations/python',
        'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
      },
      'suite': 'unsanitized',
      'timeout': 600,
    },
  }
endif
