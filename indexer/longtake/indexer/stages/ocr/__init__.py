"""READ: finds the text on screen by OCR, window by window."""
