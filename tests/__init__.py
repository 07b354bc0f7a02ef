"""A regular package, so that a `tests` package that some peer installs can't hide this one."""
