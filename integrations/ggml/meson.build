if not get_option('wheel')
  install_headers('exectime_ggml.h')
endif

llama_prefix = get_option('llama_prefix')
if llama_prefix == ''
  subdir_done()
endif

llama_libraries = []
foreach name : ['llama', 'llama-common', 'ggml', 'ggml-base']
  llama_libraries += cc.find_library(name, dirs: llama_prefix / 'lib')
endforeach
# Last in the search, so that the prefix's other headers do not shadow the system's.
llama = declare_dependency(
  compile_args: ['-idirafter', llama_prefix / 'include'],
  dependencies: llama_libraries,
  # The prefix may bring a newer C++ library than the compiler's, which is found when the program runs.
  link_args: '-Wl,--allow-shlib-undefined',
)

add_languages('cpp', native: false)
# All but main, for the tests too.
llama_job = declare_dependency(
  link_with: static_library(
    'exectime-llama-job',
    'llama/choose.c',
    'llama/job.c',
    'llama/layout.c',
    'llama/measure.c',
    'llama/placement.c',
    'llama/print.c',
    'llama/probe.c',
    'llama/runtime.c',
    'llama/staging.cpp',
    dependencies: [cli_dep, llama],
    override_options: 'cpp_std=c++17',
    # Under a sanitizer, gcc 12 takes a minute over its own <regex>, and then warns of it.
    cpp_args: '-fno-sanitize=all',
  ),
  dependencies: [cli_dep, llama],
)
programs += {
  'exectime-llama': executable(
    'exectime-llama',
    'llama/main.c',
    dependencies: llama_job,
    install: true,
    install_rpath: llama_prefix / 'lib',
  ),
}
