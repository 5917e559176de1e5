record_modules += {
  'exectime-record': {
    'sources': opencl_hook_sources + files(
      'arguments.c',
      'commands.c',
      'contexts.c',
      'extensions.c',
      'identity.c',
      'lookup.c',
      'objects.c',
      'queues.c',
      'real_dlsym.c',
      'variants.c',
    ),
    'dependencies': opencl_headers,
    'c_args': ['-DXT_EXPORT_WRAPPERS'],
    'variables': ['LD_PRELOAD'],
    'silence': 'no process made an OpenCL context. If the program should have, check that it finds a device '
      + '(OpenCV takes only GPUs, without OPENCV_OPENCL_DEVICE=:CPU:), and that it is not static, setuid, '
      + 'or started with LD_PRELOAD cleared',
  },
}
