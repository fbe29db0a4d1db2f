"""What kernels are written in: vectors, single instructions and structs."""
