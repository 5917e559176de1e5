subdir('describe')
