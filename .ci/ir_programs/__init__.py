"""Random programs in LLVM IR that end, have no undefined behaviour, and mean the same on a CPU and on a GPU."""
