"""HTTP, RTSP and TLS clients for remote sources, with their host and certificate checks."""
