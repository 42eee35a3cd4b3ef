motoric_test(report SOURCES chart_test.cc log_test.cc process_test.cc LINK motoric_report motoric_checkpoint)
