"""Random histories of three homes and a real git remote, and the promises that each must keep."""
