"""Speed and memory against the peers. Run `make bench`, or `python -m benchmarks NAME...` for some parts."""
