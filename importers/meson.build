core_sources += files(
  'import.c',
  'incoming_file.c',
)
subdir('reader')
subdir('onert')
subdir('onnx')
subdir('onnxruntime')
subdir('pytorch')
