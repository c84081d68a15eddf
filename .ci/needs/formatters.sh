# The real prettier and markdownlint, as editors run them over curated files.
from_npm formatters prettier@3.10.3 markdownlint-cli@0.48.0
