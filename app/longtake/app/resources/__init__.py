"""What a process opens: the library folder, the archive, the index and a listening port."""
