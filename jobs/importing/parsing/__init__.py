"""From a file's bytes to statements: decoding, header, unwrapping, outline, filler, then reading."""
