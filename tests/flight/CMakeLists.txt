motoric_test(flight SOURCES flight_test.cc LINK motoric_flight THREADED)
