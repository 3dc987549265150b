"""Reading lexicons: files, symbols and the bundled data sets."""
