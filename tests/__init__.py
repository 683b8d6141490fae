"""The tests are a package, so that a folder such as `distributed` cannot shadow another module."""
