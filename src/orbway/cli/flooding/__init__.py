"""Setting up a flood from its options and files, and what is written and said of one."""
