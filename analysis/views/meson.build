page = fs.read('page/page.html')
foreach name : ['page.css', 'widgets.js', 'model.js', 'chart.js', 'compare.js', 'sections.js']
  page = page.replace('/* @0@ */'.format(name), fs.read('page' / name))
endforeach

# One C string for each line. '?' is escaped because two of them may begin a trigraph.
page = page.strip().replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
page_source = configure_file(
  input: 'page/page.c.in',
  output: 'page.c',
  configuration: {'LINES': '"' + page.replace('\n', '",\n"') + '"'},
)

# Only the programs show a store, so these stay out of the library.
view_sources = files('change_json.c', 'entry_json.c', 'listing.c', 'report.c', 'summary.c') + [page_source]
