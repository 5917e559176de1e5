subdir('compare')
subdir('views')
