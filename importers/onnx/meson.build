protobuf_c = dependency('libprotobuf-c', static: get_option('wheel'), required: get_option('onnx'))
protoc_c = find_program('protoc-c', 'protoc', native: true, required: get_option('onnx'))

onnx_schema_folder = get_option('onnx_schema')
foreach folder : [get_option('prefix') / get_option('includedir'), '/usr/local/include', '/usr/include']
  if onnx_schema_folder == '' and fs.exists(folder / 'onnx/onnx.proto')
    onnx_schema_folder = folder / 'onnx'
  endif
endforeach

have_onnx = get_option('onnx').require(
  protobuf_c.found() and protoc_c.found() and onnx_schema_folder != '',
  error_message: 'onnx/onnx.proto was not found (Debian: libonnx-dev)',
).allowed()

core_sources += files('counterparts.c', 'defaults.c', 'describe.c', 'graph.c', 'node.c', 'parse.c', 'work.c')

if have_onnx
  onnx_generated = custom_target(
    'onnx-proto',
    input: onnx_schema_folder / 'onnx.proto',
    output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
    command: [protoc_c, '--proto_path', onnx_schema_folder, '--c_out', '@OUTDIR@', '@INPUT@'],
  )
  onnx_proto = static_library(
    'onnx-proto',
    onnx_generated,
    c_args: '-w',
    dependencies: protobuf_c,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
  # For code that says #include "onnx.pb-c.h".
  onnx_proto_dep = declare_dependency(
    sources: onnx_generated[1],
    link_with: onnx_proto,
    dependencies: protobuf_c,
  )
  core_sources += files('dims.c', 'load.c', 'model.c', 'tensor.c')
  core_dependencies += onnx_proto_dep
else
  core_sources += files('disabled.c')
endif
