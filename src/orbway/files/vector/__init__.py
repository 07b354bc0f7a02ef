"""Reading vector files and objects into plain shapes."""
