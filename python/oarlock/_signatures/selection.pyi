# `make generate` writes this file.
