# For a backend's library.
event_timer_sources = files('event_timer.c', 'reading.c')

# For `exectime record`, and for the modules that it loads into a program.
record_channel_sources = files('record/channel.c', 'record/message.c')
recorder_sources = record_channel_sources + files('record/collector.c', 'record/recorder.c', '../../libprofiler/base/fork.c')

# A device API joins `exectime record` by adding its module here, under the library's name:
#   sources, and optionally dependencies, c_args and link_args
#   variables: those of the environment that must name the module for a program to load it
#   silence: why no kernel was recorded, if the module was never heard from
record_modules = {}
