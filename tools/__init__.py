"""Scripts for working on oarlock."""
