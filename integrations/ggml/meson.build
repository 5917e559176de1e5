if not get_option('wheel')
  install_headers('exectime_ggml.h')
endif

llama_prefix = get_option('llama_prefix')
# What this version of llama.cpp allows to be built. The tests read these too.
has_ggml_example = false
has_exectime_llama = false
if llama_prefix == ''
  subdir_done()
elif not fs.exists(llama_prefix / 'include/llama.h')
  error('llama_prefix has no include/llama.h: name the folder that llama.cpp is installed in')
endif
llama_folder = llama_prefix / (fs.exists(llama_prefix / 'lib64/libllama.so') ? 'lib64' : 'lib')

llama_libraries = []
foreach name : ['llama', 'ggml', 'ggml-base']
  llama_libraries += cc.find_library(name, dirs: llama_folder, required: false)
  if not fs.exists(llama_folder / 'lib@0@.so'.format(name))
    warning('exectime-llama and the ggml example are left out: @0@ has no lib@1@.so'.format(llama_folder, name))
    subdir_done()
  endif
endforeach
llama = declare_dependency(
  compile_args: [
    # Last in the search, so that the prefix's other headers do not shadow the system's.
    '-idirafter' + llama_prefix / 'include',
    # llama_decode is deprecated in favour of a call that older versions lack.
    '-Wno-deprecated-declarations',
  ],
  dependencies: llama_libraries,
  # The prefix may bring a newer C++ library than the compiler's, which is found when the program runs.
  link_args: '-Wl,--allow-shlib-undefined',
)
# Meson remembers the result of a check by its text, which must so change when llama.cpp does.
include_llama = '#include <llama.h> /* @0@ */\n'.format(fs.hash(llama_prefix / 'include/llama.h', 'md5'))
llama_args = []
if cc.has_member('struct llama_model_params', 'load_mode', prefix: include_llama, dependencies: llama)
  llama_args += '-DHAS_LOAD_MODE'
endif

# llama.cpp keeps no stable interface. So whatever calls it is compiled here first, and a version
# that it cannot follow costs only that program, and not the whole build.
llama_sources = []
foreach name : ['choose', 'generator', 'job', 'layout', 'measure', 'placement', 'print', 'probe', 'race', 'runtime']
  llama_sources += 'llama' / name + '.c'
endforeach
example_source = '../../examples/ggml_generate.c'
uncompiled = []
foreach source : llama_sources + ['llama/main.c', example_source]
  if not cc.compiles(
    include_llama + '#include "@0@" /* @1@ */'.format(meson.current_source_dir() / source, fs.hash(source, 'md5')),
    args: [llama_args, '-D_GNU_SOURCE', '-Werror=implicit-function-declaration', '-Werror=incompatible-pointer-types', '-Werror=int-conversion', '-fsyntax-only'],
    include_directories: [internal_includes, include_directories('.')],
    dependencies: [llama, json_c],
  )
    uncompiled += fs.name(source)
  endif
endforeach
has_ggml_example = fs.name(example_source) not in uncompiled
if uncompiled.length() > 0
  warning(
    '@0@ left out: this llama.cpp has changed what @1@ calls (meson-log.txt has the errors). b9222 and 1.0.0 are known to work'.format(
      has_ggml_example ? 'exectime-llama is' : 'exectime-llama and the ggml example are',
      ', '.join(uncompiled),
    ),
  )
  subdir_done()
endif

if not fs.exists(llama_folder / 'libllama-common.so')
  warning('exectime-llama is left out: @0@ has no libllama-common.so, which llama.cpp builds with -DLLAMA_BUILD_COMMON=ON'.format(llama_folder))
  subdir_done()
endif
llama_common = cc.find_library('llama-common', dirs: llama_folder)
add_languages('cpp', native: false)
fit_form = ''
foreach form : ['-DFIT_FORM=1', '-DFIT_FORM=3', '-DFIT_FORM=2']
  if fit_form == '' and meson.get_compiler('cpp').links(
    include_llama + '''#include "integrations/ggml/llama/exports.hpp"
    void *used[] = {(void *)common_fit_params, (void *)llama_get_memory_breakdown, (void *)llama_graph_reserve,
                    (void *)common_log_set_verbosity_thold, (void *)common_cpu_get_num_math};
    int main() {}''',
    args: form,
    include_directories: internal_includes,
    dependencies: [llama, llama_common],
  )
    fit_form = form
  endif
endforeach
if fit_form == ''
  warning('exectime-llama is left out: this llama.cpp does not export --fit and its memory count as llama/exports.hpp declares them (meson-log.txt has the errors). b9222 and 1.0.0 are known to work')
  subdir_done()
endif
has_exectime_llama = true

# All but main, for the tests too.
llama_job = declare_dependency(
  link_with: static_library(
    'exectime-llama-job',
    llama_sources,
    'llama/staging.cpp',
    dependencies: [cli_dep, llama, llama_common],
    override_options: 'cpp_std=c++17',
    # Under a sanitizer, gcc 12 takes a minute over its own <regex>, and then warns of it.
    cpp_args: ['-fno-sanitize=all', fit_form],
    c_args: llama_args,
  ),
  dependencies: [cli_dep, llama, llama_common],
)
programs += {
  'exectime-llama': executable(
    'exectime-llama',
    'llama/main.c',
    dependencies: llama_job,
    install: true,
    install_rpath: llama_folder,
  ),
}
