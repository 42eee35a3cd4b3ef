motoric_layer(
  report
  SOURCES append_file.cc chart.cc csv.cc event_log.cc log.cc metrics_file.cc run_lock.cc
          series.cc status_line.cc svg_chart.cc text_chart.cc
  PUBLIC motoric_core
  PRIVATE motoric_checkpoint)
