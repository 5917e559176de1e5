check_tests += {'text': {'sources': files('text_test.c')}}
script_tests += {
  'dump': {'file': files('dump_test.py'), 'depends': programs['exectime-dump']},
  'layers': {'file': files('layers_test.py'), 'depends': [programs['exectime'], programs['exectime-dump']]},
  'prometheus': {'file': files('prometheus_test.py'), 'depends': programs['exectime-dump']},
  'manual': {'file': files('manual_test.py'), 'depends': [programs['exectime'], programs['exectime-dump'], man_pages]},
  'query': {'file': files('query_test.py'), 'depends': programs['exectime']},
  'report': {'file': files('report_test.py'), 'depends': programs['exectime'], 'timeout': 300},
}
