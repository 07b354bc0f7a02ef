"""How kernels are written, compiled and run: structs, intrinsics, locks, interrupts and threads."""
