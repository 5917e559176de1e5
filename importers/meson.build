core_sources += files(
  'import.c',
  'importers.c',
  'incoming_file.c',
  'profile_graph.c',
  'sources.c',
)
subdir('reader')
subdir('chrome')
subdir('stores')
subdir('onert')
subdir('onnx')
subdir('onnxruntime')
subdir('pytorch')
subdir('means')
subdir('litert')
subdir('openvino')
subdir('tensorrt')
