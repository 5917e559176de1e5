check_tests += {'pytorch-keys': {'sources': files('keys_test.c')}}

# Python itself has no sanitizer's runtime.
if is_variable('python_package') and get_option('b_sanitize') == 'none'
  # A copy, since Meson would put the fake's own folder on the path, ahead of a real driver.
  fake_driver_copy = have_cuda ? custom_target(
    output: 'fake-driver.so',
    input: fake_cuda,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
  ) : []
  script_tests += {
    'pytorch-live': {
      'file': files('test_live.py'),
      'python': find_program('./python'),
      'depends': [python_package, fake_driver_copy],
      'env': {
        'FAKE_CUDA_PATH': have_cuda ? fake_driver_copy.full_path() : '',
        'PYTHONPATH': meson.project_build_root() / 'integrations/python',
        'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
      },
      'suite': 'unsanitized',
      'timeout': 600,
    },
  }
endif
