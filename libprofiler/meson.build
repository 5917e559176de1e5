subdir('base')
subdir('model')
subdir('measure')
