check_tests += {'pytorch-keys': {'sources': files('keys_test.c')}}

# Python itself has no sanitizer's runtime.
if is_variable('python_package') and get_option('b_sanitize') == 'none'
  # A copy, since Meson would put the fake's own folder on the path, ahead of a real driver.
  fake_driver_copy = have_cuda ? custom_target(
    output: 'fake-driver.so',
    input: fake_cuda,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
  ) : []
  pytorch_env = {
    'PYTHONPATH': meson.project_build_root() / 'integrations/python',
    'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
    'TORCHINDUCTOR_CACHE_DIR': meson.current_build_dir() / 'cache/inductor',
    'TORCHINDUCTOR_COMPILE_THREADS': '1',
  }
  pytorch_test = {
    'python': find_program('./python'),
    'depends': [python_package, fake_driver_copy],
    'suite': 'unsanitized',
    'timeout': 600,
  }
  script_tests += {
    'pytorch-live': pytorch_test + {'file': meson.current_source_dir(), 'env': pytorch_env},
  }
  if have_cuda
    script_tests += {
      'pytorch-fake-gpu': pytorch_test + {
        'file': files('fake_gpu_cases.py'),
        'env': pytorch_env + {'EXECTIME_CUPTI': fake_driver_copy.full_path()},
      },
    }
  endif
endif
