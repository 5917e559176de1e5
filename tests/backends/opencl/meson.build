fake_driver = shared_module('fake-driver', 'fake_driver.c',
  include_directories: internal_includes,
  dependencies: opencl_headers,
)
# Unsanitized, as a vendor's would be: Python loads it too.
vendor_library = shared_library('vendor-opencl', 'vendor_library.c', '../../../backends/opencl/library.c',
  include_directories: internal_includes,
  dependencies: opencl_needs,
  c_args: unsanitized,
  link_args: unsanitized,
)
opencl_rig = files('rig.c')

check_tests += {
  'opencl-fake': {
    'sources': [files('fake_test.c'), opencl_rig],
    'dependencies': opencl_internal_dep,
    'depends': fake_driver,
  },
  'opencl-hook': {
    'sources': [files('hook_test.c'), opencl_rig],
    'dependencies': opencl_internal_dep,
    'depends': fake_driver,
  },
  'opencl-direct': {
    'sources': [files('direct_test.c'), timer_conformance],
    'dependencies': opencl_tools_dep,
    'depends': vendor_library,
    'timeout': 300,
  },
  'opencl-device': {
    'sources': [files('device_test.c'), opencl_rig, timer_conformance],
    'c_args': '-DHAVE_SHARED_LIBRARY=@0@'.format((get_option('default_library') != 'static').to_int()),
    'dependencies': [opencl_internal_dep, dependency('dl')],
    'depends': [fake_driver, libexectime_opencl],
    'timeout': 300,
  },
}

clblast_for_tests = dependency('clblast', required: false, include_type: 'system')
if clblast_for_tests.found()
  check_tests += {
    'opencl-clblast': {
      'sources': [files('clblast_test.c'), opencl_rig],
      'dependencies': [opencl_internal_dep, clblast_for_tests],
      'timeout': 420,
    },
  }
endif

opencl_examples = [executable(
  'opencl-example',
  meson.project_source_root() / 'examples/opencl.c',
  dependencies: exectime_opencl_dep,
)]
if add_languages('cpp', native: false, required: false)
  opencl_examples += executable(
    'opencl-table',
    meson.project_source_root() / 'examples/opencl_table.cpp',
    dependencies: [exectime_opencl_direct_dep, opencl_needs],
  )
endif

script_tests += {
  'opencl-example': {
    'file': files('test_example.py'),
    'depends': [opencl_examples, vendor_library, record_module_targets, programs['exectime'], programs['exectime-dump']],
  },
  'opencl-icd2': {'file': files('test_icd2.py'), 'timeout': 300, 'suite': 'unsanitized'},
}
