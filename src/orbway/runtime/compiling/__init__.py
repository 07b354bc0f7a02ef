"""How a kernel gets its machine code: from the wheel, from the disk cache, or from the compiler."""
