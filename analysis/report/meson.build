page = fs.read('page/page.html')
foreach name : [
  'page.css',
  'widgets.js',
  'model.js',
  'chart.js',
  'curves.js',
  'sweep.js',
  'latency.js',
  'flame.js',
  'roofline.js',
  'pairs.js',
  'compare.js',
  'sections.js',
]
  page = page.replace('/* @0@ */'.format(name), fs.read('page' / name))
endforeach

# One C string for each line. '?' is escaped because two of them may begin a trigraph.
page = page.strip().replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
page_source = configure_file(
  input: 'page/page.c.in',
  output: 'page.c',
  configuration: {'LINES': '"' + page.replace('\n', '",\n"') + '"'},
)

core_sources += files('data.c', 'entry_data.c', 'pair_data.c', 'report.c', 'workload_data.c') + [page_source]
