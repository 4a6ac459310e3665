"""One module per data set or kind of file. Each defines ``SOURCE``."""
