check_tests += {'text': {'sources': files('text_test.c')}}
sampled = executable('sampled', 'sampled.c', dependencies: exectime_dep)
script_tests += {
  'bench': {'file': files('bench_test.py'), 'depends': programs['exectime-bench']},
  'busy': {'file': files('busy_test.py'), 'depends': programs['exectime'], 'suite': 'threadless'},
  'dump': {'file': files('dump_test.py'), 'depends': programs['exectime-dump']},
  'folding': {'file': files('folding_test.py'), 'depends': programs['exectime-dump'], 'suite': 'threadless'},
  'side-by-side': {'file': files('side_by_side_test.py'), 'depends': programs['exectime'], 'suite': 'threadless'},
  'explain': {'file': files('explain_test.py'), 'depends': programs['exectime'], 'suite': 'threadless', 'timeout': 600},
  'layers': {'file': files('layers_test.py'), 'depends': [programs['exectime'], programs['exectime-dump']]},
  'prometheus': {'file': files('prometheus_test.py'), 'depends': [programs['exectime-dump'], sampled]},
  'manual': {'file': files('manual_test.py'), 'depends': [programs['exectime'], programs['exectime-dump'], man_pages]},
  'query': {'file': files('query_test.py'), 'depends': programs['exectime']},
  'report': {'file': files('report_test.py'), 'depends': programs['exectime'], 'timeout': 300},
}
