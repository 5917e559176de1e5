# tools/ declares the program, so that it is built beside the others.
run_sources = []
run_dependencies = []
run_option = get_option('run').require(
  opencl_loader.found() and have_onnx,
  error_message: 'exectime-run needs the opencl and onnx features, and the ICD loader',
)
openblas = dependency('openblas', required: run_option, include_type: 'system')
clblast = dependency('clblast', required: run_option)

if openblas.found() and clblast.found()
  kernels = fs.read('parameters.h') + fs.read('kernels.cl')
  kernels = kernels.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  configure_file(output: 'kernels_source.h', configuration: {'KERNELS_SOURCE': '"' + kernels + '"'})

  run_sources += files(
    'compare.c',
    'cpu.c',
    'executor.c',
    'load.c',
    'lowering.c',
    'machine.c',
    'main.c',
    'opencl.c',
    'profile.c',
    'reduce.c',
    'tensors.c',
    'trial.c',
    'windows.c',
  )
  run_dependencies += [
    opencl_internal_dep,
    onnx_proto_dep,
    opencl,
    openblas,
    clblast,
    zlib,
    libm,
    threads,
    declare_dependency(
      include_directories: include_directories('.'),
      # GCC leaves loops of unknown length scalar at -O2, and the CPU's kernels are all such loops.
      compile_args: cc.get_supported_arguments('-Wno-overlength-strings', '-ftree-vectorize'),
    ),
  ]
endif
