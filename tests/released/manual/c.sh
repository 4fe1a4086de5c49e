cc examples/classify.c $(pkg-config --cflags --libs mercer)
