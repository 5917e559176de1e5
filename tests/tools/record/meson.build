check_tests += {'record-channel': {'sources': [files('channel_test.c'), record_channel_sources]}}

if not opencl_loader.found()
  subdir_done()
endif

record_needs = [
  programs['exectime'],
  programs['exectime-dump'],
  record_module_targets,
  fake_driver,
  executable('client', 'client.c', dependencies: [opencl_internal_dep, dependency('dl')]),
  executable('vendor_client', 'client.c', dependencies: opencl_tools_dep, link_with: vendor_library),
  executable('sender', 'sender.c', recorder_sources, dependencies: core_internal_dep),
  opencl_examples,
]

if clblast_for_tests.found()
  record_needs += executable('clblast_client', 'clblast_client.c',
    dependencies: [opencl_internal_dep, clblast_for_tests],
  )
endif

# Debian's libopencv-dnn-dev comes without a pkg-config file.
if fs.exists('/usr/include/opencv4/opencv2/dnn.hpp') and add_languages('cpp', native: false, required: false)
  record_needs += executable('opencv_client', 'opencv_client.cpp',
    cpp_args: ['-isystem', '/usr/include/opencv4', '-fno-sanitize=all'],
    link_args: ['-lopencv_dnn', '-lopencv_core', '-fno-sanitize=all'],
  )
endif

foreach name : ['samples', 'workloads', 'process', 'direct', 'clients']
  script_tests += {
    'record-' + name: {'file': files('test_@0@.py'.format(name)), 'depends': record_needs, 'timeout': 400},
  }
endforeach
