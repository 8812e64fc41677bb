"""Tables of boxes and other text files, read as people save them."""
