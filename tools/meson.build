# The programs are declared here, so that they are all built into one folder.
cli_sources = []
subdir('cli')
cli = static_library('exectime-cli', cli_sources, dependencies: core_internal_dep)
cli_dep = declare_dependency(link_with: cli, dependencies: core_internal_dep)

device_dependencies = []
if opencl.found()
  device_dependencies += [opencl_tools_dep, declare_dependency(compile_args: '-DXT_HAVE_OPENCL')]
endif

subdir('commands')
if opencl.found()
  command_sources += files('commands/doctor_opencl.c')
endif
subdir('commands/plan')
subdir('record')

programs = {
  'exectime': executable(
    'exectime',
    command_sources,
    dependencies: [cli_dep, device_dependencies, command_dependencies],
    install: true,
  ),
  'exectime-dump': executable(
    'exectime-dump',
    dump_sources,
    dependencies: cli_dep,
    install: true,
  ),
}

if run_sources.length() > 0
  programs += {
    'exectime-run': executable(
      'exectime-run',
      run_sources,
      dependencies: [cli_dep, run_dependencies],
      install: true,
    ),
  }
endif

subdir('bench')
programs += {
  'exectime-bench': executable(
    'exectime-bench',
    bench_sources,
    dependencies: [cli_dep, device_dependencies, bench_dependencies],
  ),
}
benchmark(
  'exectime-bench',
  programs['exectime-bench'],
  depends: [programs['exectime'], record_module_targets, get_variable('bench_tiny_kernels', [])],
  verbose: true,
  timeout: 3600,
)
