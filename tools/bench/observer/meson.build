# A library of its own, so that its ops go through the shared libexectime as a user's would.
bench_graph = shared_library('exectime-bench-graph', 'graph.c', c_args: '-fplt', include_directories: internal_includes, dependencies: exectime_dep)
bench_dependencies += declare_dependency(link_with: bench_graph, link_args: '-Wl,--exclude-libs,ALL')
bench_sources += files('memory.c', 'observer.c', 'queries.c', 'tracy.c')
