"""S. V. Zimina (2015), on weight jitter in a network tuned by LMS with a quadratic constraint."""
