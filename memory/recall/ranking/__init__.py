"""How much an entry concerns a text, a file or an error. Recall, `brief --task` and search all rank by this.

The tool hook's gate imports `file_keys` from here, so this module imports nothing.
"""
