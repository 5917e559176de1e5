if not have_cuda
  subdir_done()
endif

# Programs without a sanitizer's runtime load these, under `exectime record`.
no_sanitizer = cc.get_supported_arguments('-fno-sanitize=all')
fake_cuda = shared_library(
  'cuda',
  'fake_cuda.c',
  soversion: 1,
  c_args: no_sanitizer + ['-Wno-unused-parameter'],
  link_args: no_sanitizer,
  dependencies: cuda_headers,
)
cuda_client = executable(
  'client',
  'client.c',
  'gpu.c',
  include_directories: internal_includes,
  c_args: no_sanitizer + ['-DLONG_KERNEL_NS=2000000000'],
  link_args: no_sanitizer,
  dependencies: cuda_headers,
)

cuda_test_sources = files('device_tests.c', 'gpu.c', 'rig.c') + timer_conformance
check_tests += {
  'cuda': {
    'sources': cuda_test_sources + files('fake_test.c'),
    'dependencies': [exectime_cuda_dep, cuda_headers],
    'c_args': ['-DFAKE_CUDA_PATH="@0@"'.format(fake_cuda.full_path()), '-DLONG_KERNEL_NS=600000000000'],
    'depends': [fake_cuda],
  },
  'cuda-real': {
    'sources': cuda_test_sources + files('real_test.c'),
    'dependencies': [exectime_cuda_dep, cuda_headers],
    'c_args': ['-DLONG_KERNEL_NS=1000000000'],
    'suite': 'unsanitized',
  },
}
script_tests += {
  'record-cuda': {
    'file': files('test_record.py'),
    'depends': [fake_cuda, cuda_client, record_module_targets, programs['exectime'], programs['exectime-dump']],
  },
}
