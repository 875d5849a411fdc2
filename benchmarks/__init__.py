"""The workbench beside its peers: `make bench`."""
