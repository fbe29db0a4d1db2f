"""Rows in CSR form, at a cost of only their non-zeros. docs/kernels.md gives the method."""
