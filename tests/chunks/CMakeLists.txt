motoric_test(chunks SOURCES remote_test.cc scheduler_test.cc LINK motoric_chunks motoric_serve THREADED)
